// Requests go one at a time, in the order in which the rater acted.
import { language } from "./words.js";

let queue = Promise.resolve();
let failures = 0;

// Whatever was typed behind a request that failed is dropped with it.
export function inTurn(action, failed) {
  const before = failures;
  queue = queue.then(() => before === failures && action()).catch((error) => {
    failures += 1;
    return failed(error.status);
  });
}

export const newStep = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export async function ask(action, fields) {
  const response = await fetch(`api/${action}${location.search}`, {
    signal: AbortSignal.timeout(60_000),
    ...(fields && {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ language, ...fields }),
    }),
  });
  if (!response.ok) throw { status: response.status };
  return response.json();
}
