// Drawing the page. Users' text enters it only through textContent.
import { say } from "./words.js";

const MOST_BYTES_IN_BUTTONS = 170;
const MOST_LETTERS_IN_A_ROW = 45;

export const $ = (id) => document.getElementById(id);

export function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className, dir: "auto" });
}

export function button(parts, className, clicked) {
  const made = element("button", "", className);
  made.append(...parts);
  made.addEventListener("click", clicked);
  return made;
}

export const labelled = (question, point) => `${point} ${question.labels[point] ?? ""}`.trim();
export const answered = (entry) => (entry.skipped ? say.skipped : entry.answers.join(" · "));

function passages(some) {
  const parts = some.flatMap(({ title, body }) => [
    ...(title ? [element("h3", title)] : []),
    ...(body ? [element("p", body)] : []),
  ]);
  return parts.length ? parts : [element("p", say.empty, "quiet")];
}

function candidate(item, chosen) {
  const [card, text] = [element("div", "", "text"), element("div", "")];
  const more = button([say.more], "more", (event) => {
    event.stopPropagation();
    more.textContent = card.classList.toggle("open") ? say.less : say.more;
  });
  text.append(...passages(item.subjects));
  card.append(element("span", "", "badge"), text, more);
  card.addEventListener("click", () => chosen(item.id));
  return card;
}

function summary(subject, place, all) {
  const box = element("div", "", "text");
  box.append(...(all.length > 1 ? [element("h3", "AB"[place])] : []), ...passages([subject]));
  return box;
}

// A text that stays keeps its place, so that the rater need not scroll again.
function fill(box, key, made) {
  if (box.dataset.key === key) return false;
  box.dataset.key = key;
  box.replaceChildren(...made());
  box.scrollTop = 0;
  return true;
}

export function drawTexts(state, task, chosen) {
  const fresh = fill($("context"), JSON.stringify(state.context), () => passages(state.context));
  fill($("subjects"), state.items.map((item) => item.id).join(), () =>
    task.together ? state.items.map((item) => candidate(item, chosen)) : state.items[0].subjects.map(summary));
  $("context").lang = $("subjects").lang = state.language;
  $("place").textContent = `${say[state.against]} ${say.place(...state.place)}`;
  const [number, count] = state.within;
  $("within").textContent = `${say[task.name].subject} ${count > 1 ? say.place(number, count) : ""}`;
  $("fresh").textContent = say[task.name].fresh ?? say.fresh;
  $("fresh").hidden = !fresh;
  $("context").classList.toggle("fresh", fresh);
  for (const [place, item] of task.together ? state.items.entries() : []) {
    const [card, [point]] = [$("subjects").children[place], Object.values(item.points)];
    Object.assign(card.firstChild, { textContent: point ?? "", className: point === undefined ? "badge" : "badge given" });
    if (card.classList.toggle("current", item.id === state.item)) card.scrollIntoView({ block: "nearest" });
  }
}

export function drawQuestion(state, question, given, answer) {
  const [number, count] = [state.questions.indexOf(question) + 1, state.questions.length];
  $("asked").textContent = count > 1 ? `${say.place(number, count)}${say.colon}${question.text}` : question.text;
  $("points").replaceChildren(...question.points.map((point) => {
    const made = button([element("b", point), element("span", question.labels[point] ?? "")], "", (event) => answer(point, event));
    made.setAttribute("aria-pressed", given[question.name] === point);
    return made;
  }));
  // On a small screen, labels that would not fit their buttons stand above them.
  const labels = Object.entries(question.labels);
  const width = Math.max(0, ...labels.map(([, label]) => new Blob([label]).size)) * question.points.length;
  const longest = Math.max(0, ...labels.flatMap(([, label]) => label.match(/[a-z]+/gi) ?? []).map((word) => word.length));
  $("question").classList.toggle("wordy", width > MOST_BYTES_IN_BUTTONS || longest * question.points.length > MOST_LETTERS_IN_A_ROW);
  $("legend").replaceChildren(...labels.map(([point]) => element("p", labelled(question, point))));
}
