// Draws each card's chart or table at the chosen checkpoint. The address holds what a person has
// unfolded (open=card), zoomed into (zoom=card:axis:from:to) and hidden through a legend (hide=card:curve).
(() => {
  const { actions } = Biasline;
  const UNFOLDED = "biasline-unfolded";
  let isReady = false;
  addEventListener("DOMContentLoaded", async () => {
    await Biasline.charts.ready;
    isReady = true;
    Biasline.redraw();
  });
  const REST_MS = 150;
  let scrolledTo = null; // the card that the address names, and where it then lay
  let mayScroll = true;
  for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, () => (mayScroll = false), { passive: true });
  const DOUBLE_CLICK_MS = 350;
  let later = null;
  let doubleClicked = -Infinity;
  addEventListener("scroll", () => later && Biasline.redraw(), { passive: true });
  const drawn = new Map(); // card → what it was last drawn from
  const NOTHING = { traces: [], annotations: [], rows: [], digits: [], note: "" };

  const listed = (name) => new URLSearchParams(location.search).getAll(name);
  const own = (name, key) => listed(name).filter((v) => v.startsWith(`${key}:`)).map((v) => v.slice(key.length + 1));
  const titleOf = (card, chart) => chart?.title || card.getAttribute("aria-label");
  const curveOf = (trace) => trace.legendgroup ?? trace.name;

  function store(name, prefix, values) {
    const all = [...listed(name).filter((v) => !v.startsWith(`${prefix}:`)), ...values.map((v) => `${prefix}:${v}`)];
    Biasline.change({ [name]: all.length ? all : null }, { replace: true });
  }

  // What a chart shows at a step, or null if it shows nothing there.
  function sceneAt(chart, step) {
    const here = chart.scenes ? chart.scenes[step] : NOTHING;
    if (!here) return null;
    const scene = { note: `${here.note} ${chart.base.note}`.trim() };
    for (const key of ["traces", "annotations", "rows", "digits"]) scene[key] = [...chart.base[key], ...here[key]];
    return scene.rows.length ? scene : null;
  }

  // A copy, as Plotly writes into what it is given. `colours` are swapped on the way.
  function figureOf(key, chart, scene, colours = {}) {
    const figure = { data: scene.traces, layout: { ...chart.layout, annotations: scene.annotations }, narrow: chart.narrow };
    const swap = (_, value) => (typeof value === "string" && value[0] === "#" && colours[value]) || value;
    const copy = JSON.parse(JSON.stringify(figure, swap));
    for (const zoom of own("zoom", key)) {
      const [name, ...ends] = zoom.split(":");
      const axis = /^[xy]axis2?$/.test(name) && copy.layout[name];
      const range = ends.map(Number);
      if (axis && range.length === 2 && range.every(Number.isFinite)) Object.assign(axis, { range, autorange: false });
    }
    const hidden = own("hide", key);
    for (const trace of copy.data) if (hidden.includes(curveOf(trace))) trace.visible = "legendonly";
    return copy;
  }

  // On a zoomed chart a click may be half of the double click that resets it.
  function pick(key, point) {
    const [now, path] = [performance.now(), location.pathname];
    const single = () => doubleClicked < now - DOUBLE_CLICK_MS && location.pathname === path && Biasline.pick(point);
    if (own("zoom", key).length) setTimeout(single, DOUBLE_CLICK_MS);
    else single();
  }

  function drawChart(card, chart, scene, stop, size, colours) {
    const [key, plot] = [card.dataset.card, card.querySelector(".chart")];
    Biasline.charts.draw(plot, figureOf(key, chart, scene, colours), size, {
      click: ({ points }) => pick(key, points[0]?.customdata ?? {}),
      doubleclick: () => (doubleClicked = performance.now()),
      relayout: (change) => zoom(key, change),
      restyle: ([change]) => change.visible && hide(key, plot.data),
    });
    Biasline.charts.moveCursor(plot, chart.cursor?.[stop?.step]);
  }

  function drawCard(card, content, stop, size) {
    const { card: key, kind } = card.dataset;
    const chart = content.charts[key];
    const look = JSON.stringify([size.width, Biasline.theme, own("zoom", key), own("hide", key), own("sort", key)]);
    const step = chart.scenes || (chart.cursor && kind === "chart") ? stop?.step : null;
    const [before, sort] = [drawn.get(key), own("sort", key).join()];
    if (before?.chart === chart && before.look === look) {
      if (before.step === step) return;
      const [was, is] = [before.step, step].map((each) => chart.scenes?.[each]);
      before.step = step;
      if (was && is && !is.rows.length && JSON.stringify(was) === JSON.stringify(is)) return; // as between two sweeps
      if (!chart.scenes) return Biasline.charts.moveCursor(card.querySelector(".chart"), chart.cursor[step]);
    }
    const scene = sceneAt(chart, stop?.step);
    drawn.set(key, { chart, look, step, scene, width: size.width, sort });
    card.dataset.state = scene ? "ready" : "empty";
    card.querySelector(".note").textContent = scene?.note ?? "";
    card.querySelector(".empty").textContent = scene ? "" : chart.empty;
    if (scene && kind === "table") Biasline.drawTable(key, chart, scene, before?.chart !== chart || !before.scene || before.sort !== sort || before.width !== size.width, size.width);
    if (scene && kind === "chart") drawChart(card, chart, scene, stop, size, Biasline.theme === "dark" ? content.dark : {});
    card.querySelector("[data-action=unzoom]").hidden = !own("zoom", key).length;
  }

  // Puts each card in its place, and returns those that are open.
  function arrange(cards, { charts, places }) {
    const [all, opened] = [Boolean(localStorage.getItem(UNFOLDED)), [...listed("open"), location.hash.slice(1)]];
    document.querySelector(".folds .tool").textContent = all ? "Fold all" : "Open all";
    return cards.filter((card) => {
      const [key, heading] = [card.dataset.card, card.querySelector("h3")];
      const isOpen = all || opened.includes(key) || places[key] !== "folded";
      [card.hidden, card.dataset.place, card.querySelector(".fold").ariaExpanded] = [charts[key].omitted, places[key], isOpen];
      if (heading.textContent !== titleOf(card, charts[key])) heading.textContent = titleOf(card, charts[key]);
      return isOpen && !card.hidden;
    });
  }

  actions.fold = (_, button) => {
    const key = button.closest("[data-card]").dataset.card;
    const shown = [...document.querySelectorAll('[data-place=folded]:not([hidden]):has([aria-expanded=true].fold)')].map((card) => card.dataset.card);
    const open = shown.includes(key) ? shown.filter((each) => each !== key) : [...shown, key];
    localStorage.removeItem(UNFOLDED);
    history.replaceState(null, "", location.pathname + location.search);
    Biasline.change({ open: open.length ? open : null }, { replace: true });
  };

  actions["unfold-all"] = () => {
    if (localStorage.getItem(UNFOLDED)) localStorage.removeItem(UNFOLDED);
    else localStorage.setItem(UNFOLDED, "yes");
    Biasline.change({ open: null }, { replace: true });
  };

  // The cards on screen are drawn now, and the others one by one once the slider rests.
  function draw(content, stop) {
    clearTimeout(later);
    if (!isReady) return;
    const cards = arrange([...document.querySelectorAll("[data-card]")], content);
    const waiting = [];
    for (const [card, box] of cards.map((card) => [card, card.getBoundingClientRect()])) {
      const plot = card.querySelector(".plot");
      const [chart, width] = [content.charts[card.dataset.card], plot.clientWidth];
      const traces = [...chart.base.traces, ...(Object.values(chart.scenes ?? {}).at(-1)?.traces ?? [])];
      const size = { width, height: Biasline.charts.heightOf(chart, traces, width, chart.height ?? Number(card.dataset.height)) };
      if (card.dataset.kind === "chart") plot.style.height = `${size.height}px`;
      const work = () => drawCard(card, content, stop, size);
      if (box.bottom >= 0 && box.top <= innerHeight) work();
      else waiting.push(work);
    }
    const next = () => {
      waiting.shift()?.();
      later = waiting.length ? setTimeout(next) : null;
    };
    later = setTimeout(next, REST_MS);
    // An address that ends in #card points at that card.
    const target = cards.find((card) => `#${card.dataset.card}` === location.hash);
    for (const card of cards) card.classList.toggle("target", card === target);
    // Tables above it grow as they are drawn, so it is kept in view until the reader takes over.
    const place = target && [location.hash, target.offsetTop, target.offsetHeight].join();
    if (target && mayScroll && scrolledTo !== place) target.scrollIntoView({ block: "nearest" });
    scrolledTo = place;
  }

  function unzoom(key) {
    drawn.delete(key);
    store("zoom", key, []);
  }
  actions.unzoom = (_, button) => unzoom(button.closest("[data-card]").dataset.card);

  function zoom(key, change) {
    const layout = Biasline.study()?.content.charts[key]?.layout;
    if (!layout) return;
    if (Object.keys(change).some((name) => name.endsWith(".autorange"))) unzoom(key);
    for (const name of Object.keys(layout).filter((axis) => `${axis}.range[0]` in change)) {
      const range = [change[`${name}.range[0]`], change[`${name}.range[1]`]];
      if (range.includes(undefined)) continue;
      store("zoom", `${key}:${name}`, [range.map((end) => Number(end.toPrecision(8))).join(":")]);
    }
  }

  const hide = (key, traces) => store("hide", key, [...new Set(traces.filter((trace) => trace.visible === "legendonly").map(curveOf))]);

  // A followed link may point at the same card again.
  function forgetTarget() {
    [scrolledTo, mayScroll] = [null, true];
  }

  const stop = () => clearTimeout(later);

  // With no `reason`, the cards say that they are loading.
  function blank(reason) {
    drawn.clear();
    for (const card of document.querySelectorAll("[data-card]")) {
      if (reason) card.dataset.state = "failed";
      else delete card.dataset.state;
      card.querySelector("h3").textContent = titleOf(card);
      card.querySelector(".empty").textContent = reason;
    }
  }

  function forget() {
    forgetTarget();
    drawn.clear();
    Biasline.charts.forget();
  }

  Biasline.cards = { own, store, draw, stop, blank, forget, forgetTarget, sceneAt, figureOf, titleOf };
})();
