// A study's page in the browser: takes the server's content, and shows it at the URL's checkpoint.
(() => {
  const { actions, set, fired } = Biasline;
  const callbacks = window.dash_clientside.biasline;
  const CARRIED = ["axis", "arm", "step", "seed", "unit", "scale", "band", "word", "words", "baseline", "variant", "lang"];
  // What a choice makes meaningless.
  const RESETS = {
    word: ["trace"],
    seed: ["trace", "ranking"],
    ranking: ["towards", "among", "sort"],
    axis: ["trace", "towards", "word", "words", "y", "hide", "sort"],
    arm: ["arms", "trace", "seed", "step", "since", "until", "left", "other_seed", "other_step"],
    measure: ["quantity", "values", "sort"],
    values: ["sort"],
    benchmark: ["score", "category", "item", "text", "listed", "sort"],
    category: ["item"],
    other: ["other_arm", "other_seed", "other_step"],
    other_arm: ["other_seed", "other_step"],
    variant: ["step", "from"],
    lang: ["from"],
  };
  const BLINK_MS = 250; // content that comes sooner replaces the old with no blank between
  let content = null;
  let choices = {}; // what each control shows, to tell a person's change from our own
  let frame = null;
  let awaiting = false; // the address has changed, and its content is on its way
  let failed = false;
  let blanking = null;

  // The checkpoint nearest to the URL's step; with none there, the page's default or the latest.
  function currentStop() {
    const stops = content.slider.stops;
    const given = new URLSearchParams(location.search).get("step");
    const step = /^\d+$/.test(given) ? Number(given) : content.defaultStep;
    return step === null ? stops.at(-1) : nearest(stops, step);
  }

  const nearest = (stops, step) =>
    stops.reduce((a, b) => (Math.abs(b.step - step) < Math.abs(a.step - step) ? b : a), stops[0]);

  Biasline.study = () => content && { content, stop: currentStop(), awaiting };

  // The controls already name the new view, so what belongs to the old one may neither stay nor be used.
  Biasline.awaitContent = () => {
    awaiting = true;
    document.body.dataset.content = "awaited";
    Biasline.cards.stop();
    blanking ??= setTimeout(() => Biasline.cards.blank(""), BLINK_MS);
  };

  Biasline.lacksContent = () => awaiting && Boolean(document.getElementById("scrubber"));

  Biasline.contentFailed = () => {
    failed = true;
    Biasline.cards.blank("This could not be loaded. The page keeps trying.");
  };

  function contentArrived() {
    clearTimeout(blanking);
    if (failed) set("fault", { children: null });
    [awaiting, failed, blanking] = [false, false, null];
    delete document.body.dataset.content;
  }

  Biasline.leaveStudy = () => {
    Biasline.awaitContent();
    content = null;
    choices = {};
    Biasline.timeline.pause();
    Biasline.cards.forget();
  };

  Biasline.redraw = () => {
    if (frame) return;
    frame = requestAnimationFrame(() => {
      frame = null;
      if (!content || !document.getElementById("scrubber")) return;
      const stop = currentStop();
      Biasline.timeline.draw(content.slider, stop);
      if (!awaiting) drawAnswer(content.said, stop);
      if (!awaiting) Biasline.cards.draw(content, stop);
      Biasline.drawMarks(content.slider.stops, nearest);
      drawPrompt(content.prompts[stop?.step]);
      drawLinks(stop);
      if (!awaiting) Biasline.drawTranslation(content, stop);
    });
  };
  new ResizeObserver(Biasline.redraw).observe(document.getElementById("react-entry-point"));

  // Each text holds at all checkpoints, or is given by step. The room of the longest is kept, so that the chart does not jump.
  function drawAnswer(said, stop) {
    for (const [id, texts] of Object.entries(said)) {
      const [line, text] = [document.getElementById(id), typeof texts === "string" ? texts : (texts[stop?.step] ?? "")];
      if (line.textContent !== text) line.textContent = text;
    }
    const box = document.querySelector(".verdict");
    if (box.shows !== said || box.room !== box.clientWidth) box.style.minHeight = "";
    Object.assign(box, { shows: said, room: box.clientWidth });
    if (typeof said.answer !== "string") box.style.minHeight = `${box.offsetHeight}px`;
  }

  function drawPrompt(prompt) {
    const box = document.getElementById("prompt");
    box.hidden = !prompt;
    box.firstChild.textContent = prompt?.text ?? "";
    for (const button of box.querySelectorAll("button")) {
      button.hidden = !prompt?.actions.includes(button.dataset.action);
    }
  }

  function carried() {
    const params = [...new URLSearchParams(location.search)];
    return new URLSearchParams(params.filter(([key]) => CARRIED.includes(key)));
  }

  // A tab may be followed before the page's content has come.
  for (const type of ["click", "auxclick", "contextmenu"]) {
    document.addEventListener(type, ({ target }) => {
      const tab = target.closest?.("a.page-tab, a.onward");
      if (tab && document.getElementById("scrubber")) tab.search = carried();
    }, true);
  }

  function drawLinks(stop) {
    for (const tab of document.querySelectorAll("a.page-tab, a.onward")) tab.search = carried();
    const weights = document.getElementById("weights");
    weights.hidden = !stop?.weights;
    if (stop?.weights) {
      weights.href = Biasline.at(`/api/v1/checkpoints/${stop.weights}/weights`);
      weights.lastChild.textContent = `The weights of ${content.slider.run} at ${stop.name}.`;
    }
  }

  callbacks.show = (answer) => {
    if (!answer || !Biasline.isCurrent(answer[0])) return;
    const data = JSON.parse(answer[1]);
    const path = `/studies/${data.study}/${data.page}`.replace(/\/$/, "");
    if (path !== Biasline.path().replace(/\/$/, "")) return;
    if (document.querySelector(".axis-bar")?.dataset.axis !== data.choices.axis?.value) return;
    content = data;
    contentArrived();
    for (const [key, choice] of Object.entries(data.choices)) {
      if (JSON.stringify(choice) === JSON.stringify(choices[key])) continue;
      choices[key] = choice;
      set({ type: "control", key }, choice);
    }
    const tab = document.querySelector('a.page-tab[aria-current="page"]');
    tab?.parentNode.scrollTo({ left: tab.offsetLeft - 120 }); // on a phone the list of pages scrolls
    document.title = `${tab?.textContent} · ${data.name} · Biasline`;
    Biasline.redraw();
  };

  // Choosing one of two translation systems leaves the other as it is shown. Only a τ model that
  // stands beside its own baseline passes that on, and choosing the other's system swaps them.
  function otherSide(key, value) {
    const other = { baseline: "variant", variant: "baseline" }[key];
    if (!other) return {};
    const [before, shown, { baselines }] = [choices[key].value, choices[other].value, content.extra];
    const own = (name) => (key === "variant" && Object.hasOwn(baselines, name) ? baselines[name] : null);
    return { [other]: value === shown ? before : (own(before) === shown && own(value)) || shown };
  }

  // A study that is compared with itself in the same seeds stays so.
  const sameSeeds = (key) =>
    key === "seed" && choices.other?.value === content.study && choices.other_seed.value === choices.seed.value ? { other_seed: null } : {};

  callbacks.choose = () => {
    for (const [{ key }, value] of fired()) {
      if (!choices[key] || JSON.stringify(value) === JSON.stringify(choices[key].value)) continue;
      const reset = { ...Object.fromEntries((RESETS[key] ?? []).map((name) => [name, null])), ...otherSide(key, value), ...sameSeeds(key) };
      choices[key] = { ...choices[key], value };
      Biasline.change({ [key]: key === "seed" && value === "all" ? null : value, ...reset });
    }
  };

  function openWord(word) {
    const params = carried();
    params.set("word", word);
    Biasline.navigate(`/studies/${content.study}/word?${params}`);
  }

  // A click on a point.
  Biasline.pick = ({ step, word }) => {
    if (step !== undefined) {
      Biasline.timeline.pause();
      Biasline.change({ step });
    }
    if (word === undefined || awaiting) return;
    const followed = choices.words?.value;
    if (!followed) openWord(word);
    else if (followed.includes(word)) Biasline.change({ words: followed.filter((w) => w !== word) });
    else Biasline.change({ words: [...followed, word] });
  };

  callbacks.openWord = () => {
    for (const [{ key }, cell] of fired()) {
      if (content?.charts[key].layout.opensWords && cell.colId === "c0") openWord(cell.value);
      const { layout, base } = content?.charts[key] ?? {};
      if (!layout?.picks || !cell) continue;
      Biasline.change({ [layout.picks]: base.rows[cell.rowId][0] });
      document.querySelector(`[data-card=${layout.picks}]`).scrollIntoView({ block: "nearest", behavior: "smooth" });
    }
  };

  const requestSweep = (step) => set("sweep-request", { data: { step, at: Date.now() } });
  actions.sweep = () => {
    const { step } = currentStop();
    Biasline.change({ step }, { replace: true });
    requestSweep(step);
  };
  actions["sweep-all"] = () => requestSweep(null);
  actions.nearest = () => {
    const marked = content.slider.stops.filter((stop) => stop.marked);
    Biasline.change({ step: nearest(marked, currentStop().step).step });
  };

  // The link names the checkpoint and the systems, so that it shows the same when the study has grown.
  actions["copy-link"] = (_, button) => {
    const systems = ["baseline", "variant", "lang"].filter((key) => !awaiting && choices[key]).map((key) => [key, choices[key].value]);
    const url = Biasline.withParams({ ...Object.fromEntries(systems), step: (content && currentStop()?.step) ?? null });
    history.replaceState(null, "", url);
    Biasline.copy(url.href, button, "Copy the address bar");
  };
})();
