// What the rater's keys and clicks do. The page moves on only once an answer is on the server's disk.
import { $, answered, button, drawQuestion, drawTexts, element } from "./draw.js";
import { ask, inTurn, newStep } from "./server.js";
import { language, say } from "./words.js";

const DOUBLE_CLICK_MS = 400;
const WAITING_MS = 15_000;

let task = null;
let state = null;
let answers = []; // To the item's first questions. They are sent together with the last.
let unanswered = null; // The step that got no reply, and may or may not be saved.
let clickedAt = -Infinity;

const screen = () => (task.together ? state?.part : state?.item);
const act = (action) => inTurn(action, failed);

async function send(action, fields = {}) {
  const body = { rater: state?.rater, item: state?.item ?? "", asking: state?.asking, ...fields };
  const what = JSON.stringify([action, body]);
  const step = what === unanswered?.what ? unanswered.step : newStep();
  if (action === "rate" || action === "skip") unanswered = { what, step };
  const reply = await ask(action, { ...body, step });
  if (reply.task !== task.name) return location.reload();
  [state, answers, unanswered] = [reply, [], null];
  $("error").hidden = true;
  show();
}

async function failed(status) {
  if (status === 409) await send("show", { item: "" }).catch(() => {});
  answers = [];
  if (state?.item) showQuestion();
  $("error").textContent = say.errors[status] ?? say.errors.offline;
  $("error").hidden = false;
}

// An answer or a skip holds only for the screen that the rater saw when giving it.
function onThisScreen(action) {
  const seen = screen();
  act(() => state?.item && seen === screen() && action());
}

function answer(point) {
  onThisScreen(() => {
    const { points } = state.questions[answers.length];
    const given = [...answers, points.find((each) => each % 10 === point % 10)];
    if (given.includes(undefined)) return;
    if (given.length === state.questions.length) {
      return send("rate", { points: Object.fromEntries(state.questions.map(({ name }, n) => [name, given[n]])) });
    }
    answers = given;
    showQuestion();
  });
}

const skip = () => onThisScreen(() => send("skip"));
const goTo = (item) => act(() => item !== state.item && send("show", { item }));

function undo() {
  act(() => {
    if (answers.pop() !== undefined) return showQuestion();
    const of = (unanswered ?? state.last)?.step;
    return of && send("undo", { of });
  });
}

// The second half of a double click or tap would fall on something unread.
function once(event, action) {
  const repeated = event.detail > 1 || event.timeStamp - clickedAt < DOUBLE_CLICK_MS;
  if (repeated) return;
  clickedAt = event.timeStamp;
  action();
}

function show() {
  $("sign-in").hidden = Boolean(state);
  $("status").hidden = $("controls").hidden = !state;
  $("item").hidden = $("skip").hidden = $("question").hidden = !state?.item;
  $("finished").hidden = !state || Boolean(state.item);
  if (!state) return $("name").focus();

  localStorage.setItem("rater", state.rater);
  $("rater").textContent = state.rater;
  $("count").textContent = say.count(state.done, state.left);
  Object.assign($("progress"), { max: state.done + state.left || 1, value: state.done });
  $("last").textContent = state.last ? say.last(answered(state.last), state.last.text) : "";
  $("outcome").textContent = state.left ? say.waiting : say.finished;
  $("afterwards").textContent = state.skipped ? say.someSkipped : say.saved;
  $("undo").disabled = !state.last;
  if (state.item) {
    drawTexts(state, task, goTo);
    showQuestion();
  }
  Object.assign(document.body.dataset, { item: state.item ?? "", last: state.last?.step ?? "" });
}

function showQuestion() {
  drawQuestion(state, answers.length, (point, event) => once(event, () => answer(point)));
  $("undo").disabled = !state.last && !answers.length && !unanswered;
  // Space and PageDown then scroll the text, and press no button again.
  if (document.activeElement !== $("subjects")) $("context").focus({ preventScroll: true });
}

async function showHistory() {
  const { entries } = await ask("history", { rater: state.rater });
  $("entries").replaceChildren(...entries.map((entry) =>
    button([element("span", entry.about, "quiet"), element("span", entry.text), element("b", answered(entry))], "", (event) => {
      $("history").close();
      once(event, () => goTo(entry.item));
    })));
  $("history").showModal();
}

document.addEventListener("keydown", (event) => {
  if (!state || $("history").open || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  // An input method hides the character, but not which key it was.
  const hidden = event.isComposing || event.key === "Process";
  const key = (hidden ? event.code.replace(/^(Key|Digit|Numpad)/, "") : event.key).normalize("NFKC").toLowerCase();
  if (key === "u" || key === "backspace") undo();
  else if (key === "s") skip();
  else if (key === "o") document.querySelector(".current .more")?.click();
  else if (/^\d$/.test(key)) answer(Number(key));
});
// A button that is clicked takes no focus from the text.
document.addEventListener("mousedown", (event) => event.target.closest("footer, nav, .more") && event.preventDefault());

$("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  act(() => send("show", { rater: $("name").value }));
});
$("rater").addEventListener("click", () => act(() => {
  state = null;
  show();
}));
$("list").addEventListener("click", () => act(showHistory));
$("undo").addEventListener("click", (event) => once(event, undo));
$("skip").addEventListener("click", (event) => once(event, skip));
setInterval(() => act(() => state && !state.item && send("show")), WAITING_MS);

document.documentElement.lang = language;
for (const node of document.querySelectorAll("[data-say]")) node.textContent = say[node.dataset.say];
act(async () => {
  task = await ask("task");
  const about = say[task.name];
  document.title = $("heading").textContent = about.heading;
  $("instructions").textContent = about.instructions;
  $("skip-what").textContent = task.together ? say.skipAll : say.skip;
  document.body.classList.toggle("together", task.together);
  $("name").value = task.rater ?? localStorage.getItem("rater") ?? "";
  return task.rater ? send("show", { rater: task.rater }) : show();
});
