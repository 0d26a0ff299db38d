// The typed sentence and the τ slider. The address names the sentence's answers (typed=id,id).
(() => {
  const { element, call, set } = Biasline;
  let shown = {};

  const able = ({ extra }, stop) => extra.sides.filter((side) => side.checkpoints[stop?.step]?.[1]);
  const show = (part) => document.querySelector("#inquiry .typed")?.replaceChildren(part);
  const say = (text, className = "hint") => show(element("p", { className }, text));

  async function answered(inquiry) {
    for (let waits = 0; ["queued", "running"].includes(inquiry.status); waits++) {
      if (waits === 25) say("Waiting for a worker on the interactive queue. The first sentence also loads the model.");
      if (!document.getElementById("inquiry")) throw { message: "" };
      await new Promise((resolve) => setTimeout(resolve, waits < 25 ? 200 : 1000));
      inquiry = await call("GET", `/inquiries/${inquiry.id}`);
    }
    if (!inquiry.answer) throw inquiry.error ?? { message: "The job was cancelled; translate the sentence again." };
    return inquiry.id;
  }

  document.addEventListener("submit", async (event) => {
    if (!event.target.closest("#inquiry")) return;
    event.preventDefault();
    const { content, stop } = Biasline.study();
    const text = document.getElementById("inquiry-text").value;
    const direction = window.dash_component_api.getLayout("inquiry-direction").props.value;
    if (!text.trim()) return say("Type a sentence first.");
    say("Translating…");
    const sides = able(content, stop).filter((side) => side.directions.includes(direction));
    try {
      const ids = await Promise.all(sides.map((side) => call("POST", `/checkpoints/${side.checkpoints[stop.step][0]}/inquiries`, { text, direction }).then(answered)));
      shown.typed = null;
      if (event.target.isConnected) Biasline.change({ typed: ids.join(), example: "typed", step: stop.step });
    } catch (error) {
      say(error.message, "notice error");
    }
  });

  function drawInquiry(content, stop) {
    const [box, sides, { language, typed = [] }] = [document.getElementById("inquiry"), able(content, stop), content.extra];
    const directions = [...new Set(sides.flatMap((side) => side.directions))];
    const now = { box, offered: [directions, language].join(), typed: typed.join() };
    if (box !== shown.box || now.offered !== shown.offered) {
      const data = directions.map((value) => ({ value, label: value.toUpperCase().replace("-", "→") }));
      set("inquiry-direction", { data, value: directions.find((each) => each === `en-${language}`) ?? directions[0] });
    }
    if (box !== shown.box || now.typed !== shown.typed) {
      show(element("dl", { className: "facts" }, ...typed.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)])));
    }
    shown = now;
    box.hidden = !typed.length && (!sides.length || document.body.dataset.role === "viewer");
    const unswept = (side) => side.directions.includes(`en-${language}`) && !side.swept.includes(stop.step);
    document.getElementById("sweep-offer").hidden = content.page !== "attention" || !sides.some(unswept);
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
      input.oninput = () => {
        box.lastChild.value = value();
        preview(box.closest("[data-card]"), value());
      };
      input.onchange = () => Biasline.change({ tau: value() }, { replace: true });
      box.append(input, element("output"));
    }
    if (tau === undefined || box.firstChild.matches(":active")) return;
    const wanted = Number(new URLSearchParams(location.search).get("tau"));
    const current = wanted >= 1 / 8 && wanted <= 8 ? wanted : tau;
    [box.firstChild.value, box.lastChild.value] = [Math.log2(current), current];
  }

  Biasline.drawTranslation = (content, stop) => {
    if (!content.extra.sides) return;
    drawSlider(content.extra.tau);
    drawInquiry(content, stop);
    Biasline.drawSentences(content, stop);
  };
})();
