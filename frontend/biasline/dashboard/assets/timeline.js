// The slider, the play button and the arrow keys.
(() => {
  const { actions, element } = Biasline;
  const PLAY_MS = 450;
  let timer = null;
  let drawn = null;

  const go = (stop) => Biasline.change({ step: stop.step }, { replace: true });

  // Moves by some checkpoints, and says whether there was anywhere to go.
  function move(by) {
    const study = Biasline.study();
    if (!study?.stop) return false;
    const stops = study.content.slider.stops;
    const next = stops[Math.max(0, Math.min(stops.length - 1, stops.indexOf(study.stop) + by))];
    if (next !== study.stop) go(next);
    return next !== study.stop;
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    document.querySelector(".play")?.setAttribute("aria-pressed", "false");
  }

  actions.play = (_, button) => {
    if (timer) return pause();
    if (!move(1)) move(-Infinity);
    button.setAttribute("aria-pressed", "true");
    timer = setInterval(() => move(1) || pause(), PLAY_MS);
  };

  document.addEventListener("keydown", (event) => {
    if (!Biasline.study() || event.altKey || event.ctrlKey || event.metaKey) return;
    const onSlider = event.target.matches("#scrubber input");
    const isTaken = event.target.closest("input, textarea, select, .menu[open], .scroller, [role=grid], [role=treegrid]");
    if (!onSlider && (isTaken || document.querySelector("[role=dialog]"))) return;
    const ends = { ArrowUp: 1, ArrowDown: -1, PageUp: 5, PageDown: -5, Home: -Infinity, End: Infinity };
    const by = { ArrowRight: 1, ArrowLeft: -1, ...(onSlider ? ends : {}) }[event.key];
    if (!by) return;
    event.preventDefault();
    pause();
    move(by);
  });

  function slider() {
    const input = element("input", { type: "range", min: 0, max: 1, step: "any" });
    input.setAttribute("aria-label", "Checkpoint");
    input.addEventListener("input", () => {
      const distance = (stop) => Math.abs(stop.place - input.value);
      const stop = drawn.stops.reduce((a, b) => (distance(b) < distance(a) ? b : a));
      input.value = stop.place;
      pause();
      if (stop !== Biasline.study().stop) go(stop);
    });
    return input;
  }

  function mark(className, place, text = "") {
    const span = element("span", { className }, text);
    span.style.left = `${100 * place}%`;
    return span;
  }

  function branch({ start, end, label, title, link }) {
    const line = element("div", { className: "branch" }, element("a", { href: Biasline.at(link), title }, label));
    Object.assign(line.style, { left: `${100 * start}%`, width: `${100 * (end - start)}%` });
    return line;
  }

  // On a short track, a label gives way to the one before it.
  function thinTicks(marks) {
    let edge = -Infinity;
    for (const tick of marks.querySelectorAll(".tick")) {
      const { left, right } = tick.getBoundingClientRect();
      tick.style.visibility = left < edge + 4 ? "hidden" : "";
      if (left >= edge + 4) edge = right;
    }
  }
  const resized = new ResizeObserver(([{ target }]) => thinTicks(target));

  function draw(data, stop) {
    const box = document.getElementById("scrubber");
    if (!box.firstChild) box.append(element("div", { className: "marks" }), slider());
    const [marks, input] = box.children;
    if (data !== drawn || !marks.firstChild) {
      drawn = data;
      document.getElementById("branches").replaceChildren(...data.branches.map(branch));
      marks.replaceChildren(
        ...data.stops.map((each) => mark(`stop${each.marked ? " marked" : ""}${each.broken.length ? " broken" : ""}`, each.place)),
        ...data.ticks.toSorted(([a], [b]) => a - b).map(([place, label]) => mark("tick", place, label)),
      );
      resized.disconnect();
      resized.observe(marks);
    }
    box.closest(".timeline").classList.toggle("lone", data.isLone);
    input.disabled = !stop;
    input.value = stop?.place ?? 0;
    input.setAttribute("aria-valuetext", stop?.name ?? "No checkpoint yet");
    box.style.setProperty("--place", stop?.place ?? 0);
    const flag = stop?.withinChance ? [element("em", {}, "probe within chance")] : [];
    if (stop?.broken.length) flag[0] = element("em", { className: "broken", title: stop.broken.join("\n") }, "breaks a rule");
    document
      .getElementById("moment")
      .replaceChildren(
        element("strong", {}, stop?.name ?? "No checkpoint yet"),
        ...flag,
        element("span", {}, stop?.detail ?? ""),
      );
  }

  Biasline.timeline = { draw, pause };
})();
