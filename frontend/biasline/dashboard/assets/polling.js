// Asks the server again, but never while Dash is waiting for an answer, which it would then discard.
// It ticks the timers of components/polling.py, and repeats the requests that a page cannot do without.
(() => {
  const CHECK_MS = 100;
  const PATIENCE_MS = 60000;
  const [FIRST_RETRY_MS, LAST_RETRY_MS] = [1000, 8000];
  const ticked = new WeakMap(); // timer → when it appeared or last ticked
  const needs = [];
  let [waitingSince, patience] = [null, PATIENCE_MS];

  // Calls `askAgain` for as long as `isMissing()` with no request under way.
  Biasline.retry = (isMissing, askAgain) => needs.push({ isMissing, askAgain, due: 0, pause: FIRST_RETRY_MS });

  // Two checks in a row must find Dash idle, as one answer may lead to the next request.
  // An answer may also be lost without an error. Each wait for it is twice the last, so a slow one still arrives.
  function mayAsk(now) {
    if (!document.querySelector("._dash-loading-callback")) {
      const wasIdle = waitingSince === null;
      [waitingSince, patience] = [null, PATIENCE_MS];
      return wasIdle;
    }
    waitingSince ??= now;
    if (now - waitingSince < patience) return false;
    [waitingSince, patience] = [now, 2 * patience];
    return true;
  }

  function tick(timer, now, free) {
    if (!ticked.has(timer)) ticked.set(timer, now);
    const interval = 1000 * Number(timer.dataset.pollSeconds);
    if (!free || !interval || now - ticked.get(timer) < interval) return;
    ticked.set(timer, now);
    Biasline.set(timer.id, { "data-tick": Number(timer.dataset.tick) + 1 });
  }

  function retry(need, now, free) {
    if (!need.isMissing()) return Object.assign(need, { due: now + FIRST_RETRY_MS, pause: FIRST_RETRY_MS });
    if (!free || now < need.due) return;
    need.pause = Math.min(2 * need.pause, LAST_RETRY_MS);
    need.due = now + need.pause;
    need.askAgain();
  }

  setInterval(() => {
    const now = performance.now();
    const free = mayAsk(now);
    for (const need of needs) retry(need, now, free);
    for (const timer of document.querySelectorAll("[data-poll-seconds]")) tick(timer, now, free);
  }, CHECK_MS);
})();
