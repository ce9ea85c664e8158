// What the page says, in the language of the rater's browser.
const en = {
  name: "Your name",
  start: "Start",
  undo: "Undo",
  skip: "Skip",
  empty: "(no text)",
  finished: "Nothing is left to rate.",
  afterwards: "Every rating is saved. evalstore score puts them on the leaderboards, and a higher --limit asks for more.",
  offline: "The server does not answer, so that was not saved. Start evalstore judge again, then repeat it.",
  count: (done, left) => `${done} rated, ${left} to go`,
  unskip: (count) => `Show the ${count} skipped`,
  early: (s, unit) => `${unit} rated in full: ${s.items}. No leader yet.`,
  settled: (s, unit) => `Settled: ${s.leader} is best, on ${s.items} ${unit}.`,
  open: (s, unit) => `Not settled: ${s.leader} leads ${s.rival} on ${s.items} ${unit}. About ${s.more} more would settle it.`,
  close: (s, unit) => `Not settled: ${s.leader} and ${s.rival} are level on ${s.items} ${unit}. At this gap, 1,000 would not part them.`,
  similarity: {
    heading: "How similar are these articles?",
    instructions: "Rate how closely the second article is related to the first. Press a number key, or click.",
    context: "Article",
    subject: "Compare with",
    ends: ["unrelated", "the same story"],
    unit: "queries",
  },
  summaries: {
    heading: "How good is this summary?",
    instructions: "Read the source, then rate its summary on each criterion in turn. Press a number key, or click.",
    context: "Source",
    subject: "Summary",
    ends: ["poor", "excellent"],
    unit: "topics",
  },
};

const ja = {
  name: "お名前",
  start: "開始",
  undo: "元に戻す",
  skip: "スキップ",
  empty: "（本文なし）",
  finished: "評価はすべて終わりました。",
  afterwards: "評価は保存済みです。evalstore score でランキングに反映されます。続けるには --limit を増やしてください。",
  offline: "サーバーが応答しないため、保存されていません。evalstore judge を起動し直してから、もう一度入力してください。",
  count: (done, left) => `評価済み ${done} 件・残り ${left} 件`,
  unskip: (count) => `スキップした ${count} 件を表示`,
  early: (s, unit) => `評価を終えた${unit}は ${s.items} 件です。首位はまだ分かりません。`,
  settled: (s, unit) => `確定：${unit} ${s.items} 件で、${s.leader} が首位です。`,
  open: (s, unit) => `未確定：${unit} ${s.items} 件で、${s.leader} が ${s.rival} を上回っています。あと約 ${s.more} 件で確定する見込みです。`,
  close: (s, unit) => `未確定：${unit} ${s.items} 件で、${s.leader} と ${s.rival} は互角です。この差では 1,000 件でも決まりません。`,
  similarity: {
    heading: "2つの記事はどのくらい似ていますか",
    instructions: "2つ目の記事が1つ目の記事にどのくらい近いかを、数字キーかクリックで評価してください。",
    context: "記事",
    subject: "比べる記事",
    ends: ["無関係", "同じ話題"],
    unit: "クエリ",
  },
  summaries: {
    heading: "この要約はどのくらい良いですか",
    instructions: "原文を読み、要約を観点ごとに、数字キーかクリックで評価してください。",
    context: "原文",
    subject: "要約",
    ends: ["悪い", "とても良い"],
    unit: "トピック",
  },
};

export const language = navigator.language.startsWith("ja") ? "ja" : "en";
export const say = { en, ja }[language];
