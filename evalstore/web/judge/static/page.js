// Users' text enters the page only through textContent.
import { language, say } from "./words.js";

const $ = (id) => document.getElementById(id);
const task = await (await fetch(`api/task${location.search}`)).json();
const about = say[task.name];

let state = null;
let answers = new Map();
let busy = false;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// The page moves on only once the server has answered, by which time the rating is on disk.
async function send(action, fields = {}) {
  if (busy) return;
  busy = true;
  let error = "";
  try {
    const response = await fetch(`api/${action}${location.search}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ rater: state?.rater, item: state?.item?.id, ...fields }),
    });
    const body = await response.json();
    if (response.ok) state = body;
    else error = body.error;
  } catch {
    error = say.offline;
  }
  answers = new Map();
  $("error").textContent = error;
  $("error").hidden = !error;
  show();
  busy = false;
}

const current = () => state.item.questions.find((question) => !answers.has(question));

function answer(question, point) {
  if (busy) return;
  answers.set(question, point);
  if (current() === undefined) send("rate", { values: Object.fromEntries(answers) });
  showQuestions();
}

function undo() {
  if (!answers.size) return send("undo");
  answers.delete([...answers.keys()].pop());
  showQuestions();
}

function show() {
  $("sign-in").hidden = Boolean(state);
  $("status").hidden = $("controls").hidden = !state;
  $("item").hidden = $("skip").hidden = !state?.item;
  $("finished").hidden = !state || Boolean(state.item);
  if (!state) return $("name").focus();

  localStorage.setItem("rater", state.rater);
  $("rater").textContent = state.rater;
  $("count").textContent = say.count(state.done, state.left);
  Object.assign($("progress"), { max: state.done + state.left || 1, value: state.done });
  $("unskip").textContent = say.unskip(state.skipped);
  $("unskip").hidden = !state.skipped;
  $("standings").replaceChildren(...state.standings.map(standing));
  if (state.item) {
    showPassages($("context"), state.item.context);
    showPassages($("subject"), [state.item.subject]);
  }
  showQuestions();
  document.body.dataset.item = state.item?.id ?? "";
}

// A source that stays keeps its place, so that the rater need not scroll again.
function showPassages(box, passages) {
  const parts = passages.flatMap(({ title, body }) => [
    ...(title ? [element("h3", title)] : []),
    ...(body ? [element("p", body)] : []),
  ]);
  if (!parts.length) parts.push(element("p", say.empty, "quiet"));
  if (parts.map((part) => part.textContent).join("") === box.textContent) return;
  box.replaceChildren(...parts);
  box.scrollTop = 0;
}

function showQuestions() {
  const rows = (state.item?.questions ?? []).map((question) => {
    const row = element("div", "", question === current() ? "question current" : "question");
    const buttons = task.points.map((point) => {
      const button = element("button", point);
      button.setAttribute("aria-pressed", answers.get(question) === point);
      button.addEventListener("click", () => answer(question, point));
      return button;
    });
    const [low, high] = about.ends.map((end) => element("span", end, "end"));
    if (task.name === "summaries") row.append(element("span", question, "criterion"));
    row.append(low, ...buttons, high);
    return row;
  });
  $("questions").replaceChildren(...rows);
}

function standing(found) {
  const kind = !found.leader ? "early" : found.more === 0 ? "settled" : found.more ? "open" : "close";
  const line = element("li", say[kind](found, about.unit), kind);
  line.prepend(element("b", `${found.name} `));
  return line;
}

document.addEventListener("keydown", (event) => {
  if (!state || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.normalize("NFKC").toLowerCase();
  const point = task.points.find((each) => String(each % 10) === key);
  if (key === "u" || key === "backspace") undo();
  else if (key === "s" && state.item) send("skip");
  else if (point !== undefined && state.item) answer(current(), point);
});

$("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  send("next", { rater: $("name").value });
});
$("rater").addEventListener("click", () => {
  state = null;
  show();
});
$("undo").addEventListener("click", undo);
$("skip").addEventListener("click", () => send("skip"));
$("unskip").addEventListener("click", () => send("unskip"));

document.documentElement.lang = language;
for (const node of document.querySelectorAll("[data-say]")) node.textContent = say[node.dataset.say];
for (const name of ["heading", "instructions"]) $(name).textContent = about[name];
for (const name of ["context", "subject"]) {
  $(`${name}-label`).textContent = about[name];
  $(name).lang = task.language;
}
$("name").value = task.rater ?? localStorage.getItem("rater") ?? "";
if (task.rater) await send("next", { rater: task.rater });
else show();
