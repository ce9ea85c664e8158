// What the rater's keys and clicks do. The page moves on only once an answer is on the server's disk.
import { $, answered, button, drawQuestion, drawTexts, element, labelled } from "./draw.js";
import { ask, inTurn, newStep } from "./server.js";
import { language, say } from "./words.js";

const DOUBLE_CLICK_MS = 400;
const WAITING_MS = 15_000;

let task = null;
let state = null;
let unanswered = null; // The step that got no reply, and may or may not be saved.
let clickedAt = -Infinity;

const screen = () => (task.together ? state?.part : state?.item);
const act = (action) => inTurn(action, failed);
const question = () => state.questions.find(({ name }) => name === state.criterion);
const given = () => state.items.find(({ id }) => id === state.item).points;

async function send(action, fields = {}) {
  const body = { rater: state?.rater, item: "", criterion: "", ...fields };
  const what = JSON.stringify([action, body]);
  const step = what === unanswered?.what ? unanswered.step : newStep();
  if (action === "rate" || action === "skip") unanswered = { what, step };
  const reply = await ask(action, { ...body, step });
  if (reply.task !== task.name) return location.reload();
  [state, unanswered] = [reply, null];
  $("error").hidden = true;
  show();
  if (action === "undo") $("last").prepend(say.undone);
}

async function failed({ status, point }) {
  if (status === 412) return askWhichAnswerStands(point);
  if (status === 409) await send("show").catch(() => {});
  if (state) $("undo").disabled = !state.last && !unanswered;
  $("error").textContent = say.errors[status] ?? say.errors.offline;
  $("error").hidden = false;
}

// The rater has answered this since the page was drawn, as in another tab. Nothing was saved.
function askWhichAnswerStands(earlier) {
  const [, refused] = JSON.parse(unanswered.what);
  unanswered = null;
  $("earlier").textContent = say.conflict(labelled(question(), earlier));
  $("keep").textContent = say.keep(earlier);
  $("replace").textContent = say.replace(refused.point);
  $("keep").onclick = () => act(() => send("show", refused.then ? { item: refused.item, criterion: refused.then } : {}));
  $("replace").onclick = () => act(() => send("rate", { ...refused, shown: earlier }));
  $("conflict").showModal();
}

// An answer or a skip holds only for the screen that the rater saw when giving it.
function onThisScreen(action) {
  const seen = screen();
  act(() => state?.item && seen === screen() && action());
}

// Each answer is saved by itself, so none is lost if the rater leaves an item half way.
function answer(digit) {
  onThisScreen(() => {
    const { item, criterion, questions, asking } = state;
    const point = question().points.find((offered) => offered % 10 === digit % 10);
    if (point === undefined) return;
    const then = questions[questions.indexOf(question()) + 1]?.name ?? "";
    return send("rate", { item, criterion, point, shown: given()[criterion] ?? null, asking, then });
  });
}

const skip = () => onThisScreen(() => send("skip", { item: state.item }));
const goTo = (item, criterion = "") => act(() => send("show", { item, criterion }));

function undo() {
  act(() => {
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
  $("undo").disabled = !state.last;
  if (state.item) showItem();
  else showTheEnd();
  Object.assign(document.body.dataset, { item: state.item ?? "", last: state.last?.step ?? "" });
}

function showItem() {
  const isAnswered = !task.together && state.questions.every(({ name }) => name in given());
  $("skip-what").textContent = isAnswered ? say.next : (say[task.name].skip ?? say.skip);
  drawQuestion(state, question(), given(), (point, event) => once(event, () => answer(point)));
  drawTexts(state, task, goTo);
  // Space and PageDown then scroll the text, and press no button again.
  if (document.activeElement !== $("subjects")) $("context").focus({ preventScroll: true });
}

function showTheEnd() {
  const { held, skipped, complete } = state;
  let outcome = say.finished;
  if (skipped) outcome = say.onlySkipped;
  if (held) outcome = say.waiting;
  $("outcome").textContent = outcome;
  $("afterwards").textContent = `${state.done ? say.saved : ""} ${say[task.name].complete(complete)}`;
  $("take-held").hidden = !held;
  $("take-skipped").hidden = !skipped;
}

async function showHistory() {
  const { entries } = await ask("history", { rater: state.rater });
  $("entries").replaceChildren(...entries.map((entry) =>
    button([element("span", entry.about, "quiet"), element("span", entry.text), element("b", answered(entry))], "", (event) => {
      $("history").close();
      once(event, () => goTo(entry.item, entry.criterion));
    })));
  $("history").showModal();
}

document.addEventListener("keydown", (event) => {
  if (!state || document.querySelector("dialog[open]") || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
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
  const { was } = event.submitter.dataset;
  act(() => send(was ? "rename" : "show", { rater: $("name").value, was }));
});
$("rater").addEventListener("click", () => act(() => {
  Object.assign($("correct"), { textContent: say.correct(state.rater), hidden: !state.last });
  $("correct").dataset.was = state.rater;
  $("start").textContent = state.last ? say.another : say.start;
  state = null;
  show();
}));
$("take-held").addEventListener("click", (event) => once(event, () => goTo(state.held)));
$("take-skipped").addEventListener("click", (event) => once(event, () => goTo(state.skipped)));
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
  document.body.classList.toggle("together", task.together);
  document.body.classList.toggle("searching", task.name === "relevance");
  $("name").value = task.rater ?? localStorage.getItem("rater") ?? "";
  return task.rater ? send("show", { rater: task.rater }) : show();
});
