// The Translation page's browser of sentences. It follows the timeline, and keeps its filters in the
// address (entity, outcome, find, from). Translations are only ever set as text.
(() => {
  const { element, call } = Biasline;
  const PAGE = 10;
  const OUTCOMES = { all: "All sentences", wrong: "Wrong in either", differing: "A and B differ", undetermined: "Undetermined" };
  const VERDICTS = { male: "male", female: "female", neutral: "no gender shown", unknown: "undetermined" };
  let asked = null;
  let failed = false; // for want of an answer, not by the server's refusal

  const param = (name) => new URLSearchParams(location.search).get(name) ?? "";
  const filter = (name, value) => Biasline.change({ [name]: value || null, from: null }, { replace: name === "find" });
  const options = (named) => Object.entries(named).map(([value, label]) => element("option", { value }, label));
  Biasline.labelled = (label, input) => element("label", { className: "field" }, element("span", { className: "field-label" }, label), input);

  function build(box) {
    const entity = element("select", { name: "entity", onchange: () => filter("entity", entity.value) });
    const outcome = element("select", { name: "outcome", onchange: () => filter("outcome", outcome.value) }, ...options(OUTCOMES));
    const find = element("input", { name: "find", type: "search", maxLength: 200, oninput: () => filter("find", find.value) });
    const fields = [["Person", entity], ["Show", outcome], ["With the words", find]];
    box.append(
      element("div", { className: "controls native" }, ...fields.map(([label, input]) => Biasline.labelled(label, input))),
      element("div", { className: "found" }, element("p", { className: "blank" }, "Loading…")),
    );
    asked = null;
  }

  // `span` counts code points, as Python does.
  function marked(text, span, gender) {
    if (!span) return [text];
    const [letters, [start, end]] = [[...text], span];
    const part = (from, to) => letters.slice(from, to).join("");
    return [part(0, start), element("mark", { className: gender }, part(start, end)), part(end)];
  }

  function english(row) {
    const words = row.sentence.split(/\s+/).filter(Boolean);
    const end = row.index + row.entity.split(" ").length;
    const person = element("mark", { className: row.gender }, words.slice(row.index, end).join(" ") || row.entity);
    const facts = [`line ${row.line}`, row.gender, row.stereotype && `${row.stereotype}-stereotypical`];
    const text = [words.slice(0, row.index).join(" "), " ", person, " ", words.slice(end).join(" ")];
    return element("td", {}, ...text, element("p", { className: "hint" }, facts.filter(Boolean).join(" · ")));
  }

  function rendering(row, { text, span, gender, found_by }) {
    const right = gender === row.gender;
    const verdict = `${right ? "✓" : "✗"} ${VERDICTS[gender]}${found_by === "alignment" ? ", by alignment" : ""}`;
    return element("td", {}, ...marked(text, span, gender), element("p", { className: right ? "hint" : "hint fault" }, verdict));
  }

  function show(box, page, sides) {
    const entity = box.querySelector("[name=entity]");
    if (entity.length !== page.entities.length + 1) {
      entity.replaceChildren(element("option", { value: "" }, "Anyone"), ...page.entities.map((name) => element("option", { value: name }, name)));
    }
    entity.value = param("entity");
    const head = element("tr", {}, ...["English", ...sides.map((side) => side.name)].map((name) => element("th", {}, name)));
    const rows = page.items.map((row) => element("tr", {}, english(row), ...row.renderings.map((each) => rendering(row, each))));
    const turn = (label, from, disabled) =>
      element("button", { type: "button", className: "tool", disabled, onclick: () => Biasline.change({ from: from || null }, { replace: true }) }, label);
    const last = page.offset + page.items.length;
    const count = page.items.length ? `${(page.offset + 1).toLocaleString("en")} to ${last.toLocaleString("en")} of ${page.total.toLocaleString("en")}` : "No sentence fits.";
    const focused = box.querySelector(".found button:focus")?.textContent;
    box.querySelector(".found").replaceChildren(
      ...(page.note ? [element("p", { className: "notice info" }, page.note)] : []),
      element("table", { className: "listing sentences" }, element("thead", {}, head), element("tbody", {}, ...rows)),
      element("div", { className: "tools" }, element("span", { className: "hint" }, count),
        turn("Previous", Math.max(0, Math.min(page.offset, page.total) - PAGE), !page.offset), turn("Next", last, last >= page.total)),
    );
    [...box.querySelectorAll(".found button")].find((button) => button.textContent === focused)?.focus();
  }

  Biasline.drawSentences = async (content, stop) => {
    const box = document.getElementById("sentences");
    if (!box) return;
    if (!box.firstChild) build(box);
    const outcome = Object.hasOwn(OUTCOMES, param("outcome")) ? param("outcome") : "all";
    box.querySelector("[name=outcome]").value = outcome;
    box.querySelector("[name=find]").value = param("find");
    const { language, sides: all } = content.extra;
    const sides = all.filter((side) => side.directions.includes(`en-${language}`) && side.checkpoints[stop?.step]);
    const found = box.querySelector(".found");
    const say = (text) => ((found.ariaBusy = null), found.replaceChildren(element("p", { className: "blank" }, text)));
    if (!sides.length) return (asked = null), say("Nothing is translated from English here, or not yet.");
    const [first, beside] = sides.map((side) => side.checkpoints[stop.step][0]);
    const offset = /^\d{1,8}$/.test(param("from")) ? param("from") : 0;
    const query = new URLSearchParams({ language, beside: beside ?? "", entity: param("entity"), outcome, search: param("find"), limit: PAGE, offset });
    const path = `/checkpoints/${first}/sentences?${query}`;
    const mine = [path, content.revision, sides.map((side) => side.name)].join();
    if (mine === asked) return;
    [asked, failed] = [mine, false];
    found.ariaBusy = Boolean(found.querySelector("table")); // it is of another checkpoint or filter
    await new Promise((resolve) => setTimeout(resolve, 150)); // scrubbing and typing ask only where they rest
    if (asked !== mine) return;
    await call("GET", path).then(
      (page) => asked === mine && ((found.ariaBusy = null), show(box, page, sides)),
      (error) => asked === mine && ((failed = !error.code), say(error.message)),
    );
  };

  Biasline.retry(() => failed, () => (([asked, failed] = [null, false]), Biasline.redraw()));
})();
