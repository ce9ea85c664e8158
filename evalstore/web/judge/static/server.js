// Requests go one at a time, in the order in which the rater acted.
import { language } from "./words.js";

let queue = Promise.resolve();
let failures = 0;

// Whatever was typed behind a request that failed is dropped with it.
export function inTurn(action, failed) {
  const before = failures;
  queue = queue.then(() => before === failures && action()).catch((error) => {
    failures += 1;
    return failed(error);
  });
}

const random = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

// This tab's name. It outlasts a reload, and a change of the rater's name.
sessionStorage.page ??= random();
export const newStep = () => `${sessionStorage.page}/${random()}`;

export async function ask(action, fields) {
  const response = await fetch(`api/${action}${location.search}`, {
    signal: AbortSignal.timeout(60_000),
    ...(fields && {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ language, page: sessionStorage.page, ...fields }),
    }),
  });
  if (response.status === 412) throw { status: 412, ...(await response.json()) };
  if (!response.ok) throw { status: response.status };
  return response.json();
}
