// Asks components/sentences.py for the sentences of the chosen checkpoint. The address holds the
// filters (entity, outcome, find, from).
(() => {
  const { actions, set } = Biasline;
  const REST_MS = 150; // scrubbing asks only where it rests
  const DEFAULTS = { entity: "", outcome: "all", find: "" };
  let [asked, timer] = [null, null];

  const param = (name) => new URLSearchParams(location.search).get(name) || (DEFAULTS[name] ?? "");
  const found = () => document.getElementById("sentences-found");
  const isStale = () => Boolean(asked && found()) && found().firstChild.dataset.answers !== asked.key;
  const markStale = () => found()?.setAttribute("aria-busy", isStale());
  const ask = () => found() && set("sentences-asked", { data: { ...asked, at: Date.now() } });
  const answers = new MutationObserver(markStale);

  Biasline.drawSentences = ({ extra: { language, sides }, revision, page }, stop) => {
    if (page !== "translation") return;
    document.getElementById("sentences").hidden = false;
    answers.observe(found(), { subtree: true, attributeFilter: ["data-answers"], childList: true });
    const shown = sides.filter((side) => side.directions.includes(`en-${language}`) && side.checkpoints[stop?.step]);
    const filters = { entity: param("entity"), outcome: param("outcome"), find: param("find") };
    const offset = /^\d{1,8}$/.test(param("from")) ? Number(param("from")) : 0;
    const wanted = { ...filters, offset, language, revision, names: shown.map((side) => side.name), checkpoints: shown.map((side) => side.checkpoints[stop.step][0]) };
    const key = JSON.stringify(wanted);
    if (key === asked?.key && found().ariaBusy) return;
    asked = { ...wanted, key };
    for (const [name, value] of Object.entries(filters)) set({ type: "sentence-filter", key: name }, { value: value || (name === "find" ? "" : null) });
    markStale();
    clearTimeout(timer);
    timer = setTimeout(ask, REST_MS);
  };

  Biasline.retry(isStale, ask);

  window.dash_clientside.biasline.filterSentences = () => {
    if (!found()?.ariaBusy) return; // the controls do not show the address yet
    for (const { id: { key }, value } of window.dash_clientside.callback_context.inputs_list[0]) {
      if ((value || DEFAULTS[key]) !== param(key)) Biasline.change({ [key]: value || null, from: null }, { replace: key === "find" });
    }
  };
  actions["sentences-from"] = (from) => Biasline.change({ from: Number(from) || null }, { replace: true });
})();
