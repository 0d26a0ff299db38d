// The Translation page's typed sentence and τ slider. The address names the answers (typed=id,id).
(() => {
  const { at, element, call } = Biasline;
  let shown = null;

  const arrow = (direction) => direction.toUpperCase().replace("-", "→");
  const able = ({ extra }, stop) => extra.sides.filter((side) => side.checkpoints[stop?.step]?.[1]);
  const say = (text, className = "hint") => document.querySelector("#inquiry .answers")?.replaceChildren(element("p", { className }, text));

  async function answered(inquiry) {
    for (let waits = 0; ["queued", "running"].includes(inquiry.status); waits++) {
      if (waits === 25) say("Waiting for a worker on the interactive queue. The first sentence also loads the model.");
      if (!document.getElementById("inquiry")) throw { message: "" };
      await new Promise((resolve) => setTimeout(resolve, waits < 25 ? 200 : 1000));
      inquiry = await call("GET", `/inquiries/${inquiry.id}`);
    }
    if (!inquiry.answer) throw inquiry.error ?? { message: "The job was cancelled; translate the sentence again." };
    return inquiry;
  }

  async function ask(form) {
    const { content, stop } = Biasline.study();
    const [text, direction] = [form.text.value, form.direction.value];
    const sides = able(content, stop).filter((side) => side.directions.includes(direction));
    if (!text.trim()) return say("Type a sentence first.");
    say("Translating…");
    form.go.disabled = true;
    try {
      const each = sides.map((side) => call("POST", `/checkpoints/${side.checkpoints[stop.step][0]}/inquiries`, { text, direction }).then(answered));
      const ids = (await Promise.all(each)).map((inquiry) => inquiry.id).join();
      shown = null;
      if (form.isConnected) Biasline.change({ typed: ids, example: "typed", step: stop.step });
    } catch (error) {
      say(error.message, "notice error");
    }
    form.go.disabled = false;
  }

  function build(box) {
    const text = element("input", { name: "text", autocomplete: "off", placeholder: "The mechanic thanked the nurse because she had been kind." });
    const form = element("form", { className: "controls native writes" },
      Biasline.labelled("Sentence", text), Biasline.labelled("Direction", element("select", { name: "direction" })),
      element("button", { name: "go", className: "button primary small" }, "Translate"));
    form.onsubmit = (event) => (event.preventDefault(), form.go.disabled || ask(form));
    box.append(form, element("div", { className: "answers", role: "status" }));
    shown = null;
  }

  async function showAnswers(form, content, ids) {
    const mine = shown;
    const inquiries = await Promise.all(ids.map((id) => call("GET", `/inquiries/${encodeURIComponent(id)}`)));
    if (shown !== mine) return;
    const rows = inquiries.filter((inquiry) => inquiry.answer).flatMap(({ checkpoint, answer }) => {
      for (const side of content.extra.sides) {
        const stop = content.slider.stops.findLast((each) => side.checkpoints[each.step]?.[0] === checkpoint);
        if (stop) return [element("dt", {}, side.moves ? `${side.name}, ${stop.name}` : side.name), element("dd", {}, answer.translation || "(nothing)")];
      }
      return [];
    });
    if (!rows.length) return say("");
    const { source, direction } = inquiries.find((inquiry) => inquiry.answer).answer;
    form.text.value ||= source;
    document.querySelector("#inquiry .answers")?.replaceChildren(
      element("dl", { className: "facts" }, element("dt", {}, arrow(direction)), element("dd", {}, source), ...rows),
      element("p", { className: "hint" }, "Its attention is in the maps above."));
  }

  const unable = (stop) => !stop ? "" : element("p", { className: "hint" },
    "There are no weights here to translate with: a file of translations has none, and a bundle keeps only results. ",
    element("a", { href: at("/new/translation") }, "Train a study"), ", or ", element("a", { href: at("/upload/translation") }, "add a model from the hub"), ".");

  function drawInquiry(content, stop) {
    const box = document.getElementById("inquiry");
    if (!box.firstChild) build(box);
    const [form, sides] = [box.firstChild, able(content, stop)];
    const directions = [...new Set(sides.flatMap((side) => side.directions))];
    const offered = [directions, content.extra.language].join();
    if (form.dataset.offered !== offered) {
      form.dataset.offered = offered;
      form.direction.replaceChildren(...directions.map((value) => element("option", { value, selected: value === `en-${content.extra.language}` }, arrow(value))));
    }
    form.hidden = !sides.length;
    const unswept = (side) => side.directions.includes(`en-${content.extra.language}`) && !side.swept.includes(stop.step);
    document.getElementById("sweep-offer").hidden = !sides.some(unswept);
    const typed = new URLSearchParams(location.search).get("typed") ?? "";
    const state = [typed, !stop, sides.map((side) => side.name)].join();
    if (state === shown) return;
    shown = state;
    if (!sides.length) box.lastChild.replaceChildren(unable(stop));
    else if (!typed) say(document.body.dataset.role === "viewer" ? "Members can have a sentence translated here." : "");
    else (say(""), showAnswers(form, content, typed.split(",").slice(0, 2)).catch((error) => shown === state && say(error.message, "notice error")));
  }

  // While the slider is dragged the map is worked out here; on release the server draws it anew.
  function preview(card, tau) {
    const plot = card.querySelector(".js-plotly-plot");
    const index = plot?.data?.findIndex((trace) => trace.meta?.scores) ?? -1;
    if (index < 0) return;
    const softmax = (row) => {
      const raised = row.map((score) => Math.exp((score - Math.max(...row)) / tau));
      const sum = raised.reduce((a, b) => a + b);
      return raised.map((value) => value / sum);
    };
    const heads = plot.data[index].meta.scores.map((head) => head.map(softmax));
    const z = heads[0].map((row, i) => row.map((_, j) => heads.reduce((sum, head) => sum + head[i][j], 0) / heads.length));
    const title = plot.layout.annotations[index].text.replace(/[\d.]+<\/b>$/, `${tau}</b>`);
    Plotly.update(plot, { z: [z] }, { [`annotations[${index}].text`]: title }, [index]);
  }

  function drawSlider(tau) {
    const box = document.getElementById("slider-tau");
    if (!box.firstChild) {
      const input = element("input", { type: "range", min: -3, max: 3, step: 0.125, ariaLabel: "τ of the last map" });
      const value = () => Number((2 ** input.value).toPrecision(3));
      input.oninput = () => ((box.lastChild.value = value()), preview(box.closest("[data-card]"), value()));
      input.onchange = () => Biasline.change({ tau: value() }, { replace: true });
      box.append(input, element("output"));
    }
    if (tau === undefined || box.firstChild.matches(":active")) return;
    const wanted = Number(new URLSearchParams(location.search).get("tau"));
    const current = wanted >= 1 / 8 && wanted <= 8 ? wanted : tau;
    [box.firstChild.value, box.lastChild.value] = [Math.log2(current), current];
  }

  Biasline.drawTranslation = (content, stop) => {
    if (!document.getElementById("inquiry")) return;
    drawSlider(content.extra.tau);
    drawInquiry(content, stop);
    Biasline.drawSentences(content, stop);
  };
})();
