// Ticks the timers of components/polling.py, but never while Dash is waiting for an answer.
(() => {
  const CHECK_MS = 100;
  const PATIENCE_MS = 60000;
  const ticked = new WeakMap(); // timer → when it appeared or last ticked
  let [waitingSince, patience] = [null, PATIENCE_MS];

  Biasline.isWaiting = () => Boolean(document.querySelector("._dash-loading-callback"));

  // An answer may be lost without an error. Each wait is twice the last, so a slow one still arrives.
  function mayAsk(now) {
    if (!Biasline.isWaiting()) {
      [waitingSince, patience] = [null, PATIENCE_MS];
      return true;
    }
    waitingSince ??= now;
    if (now - waitingSince < patience) return false;
    [waitingSince, patience] = [now, 2 * patience];
    return true;
  }

  setInterval(() => {
    const now = performance.now();
    const free = mayAsk(now);
    for (const timer of document.querySelectorAll("[data-poll-seconds]")) {
      if (!ticked.has(timer)) ticked.set(timer, now);
      const interval = 1000 * Number(timer.dataset.pollSeconds);
      if (!free || !interval || now - ticked.get(timer) < interval) continue;
      ticked.set(timer, now);
      Biasline.set(timer.id, { "data-tick": Number(timer.dataset.tick) + 1 });
    }
  }, CHECK_MS);
})();
