// Saves a card as SVG, PNG or CSV. Pictures are made in the light theme, without the cursor.
(() => {
  const { actions, element } = Biasline;

  // Text that a spreadsheet would run as a formula gets an apostrophe; numbers stay numbers.
  function cell(value) {
    if (typeof value !== "string") return value ?? "";
    const text = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
    return /[",\n\r]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }

  function csv(chart, scene, stamp, about) {
    const rows = scene.rows.map((row) => [...chart.columns.map((_, index) => row[index]), stamp, about]);
    const lines = [[...chart.columns, "source", "about"], ...rows].map((row) => row.map(cell).join(","));
    return new Blob([lines.join("\r\n"), "\r\n"], { type: "text/csv;charset=utf-8" });
  }

  async function picture(card, chart, scene, format, title, caption) {
    const plot = card.querySelector(".plot");
    const width = Math.max(plot.clientWidth, 760);
    const wrap = new RegExp(`\\S.{0,${Math.floor(width / 5.6)}}(?=\\s|$)`, "g");
    const lines = caption.flatMap((text) => text.match(wrap) ?? []);
    const heading = 44 + 14 * lines.length;
    const size = { width, height: plot.clientHeight + heading };
    const figure = Biasline.cards.figureOf(card.dataset.card, chart, scene);
    const { layout } = figure;
    layout.margin.t += heading;
    if (layout.legend.yref === "container") layout.legend.y = 1 - heading / size.height;
    layout.title = {
      text: Biasline.escape(title),
      subtitle: { text: lines.map(Biasline.escape).join("<br>"), font: { size: 10 } },
      font: { size: 15 },
      x: 12 / size.width,
      y: 1 - 20 / size.height,
    };
    figure.data.push(...Biasline.labelTraces(figure, size));
    const url = await Plotly.toImage(figure, { format, ...size, scale: format === "png" ? 3 : 1 });
    return (await fetch(url)).blob();
  }

  actions.download = async (format, button) => {
    const card = button.closest("[data-card]");
    const { content, stop } = Biasline.study();
    const chart = content.charts[card.dataset.card];
    const scene = Biasline.cards.sceneAt(chart, stop?.step);
    const word = content.choices.word?.value;
    const title = Biasline.cards.titleOf(card, chart);
    const caption = content.captions[card.dataset.card];
    const stamp = (dated) => caption.start + (dated && caption.dated ? `; ${stop.name}` : "") + caption.end;
    const caution = content.caution || (chart.scenes && stop.withinChance ? "The probe is within chance at this checkpoint, so embedding biases may be noise." : "");
    const about = [`${title}.`, scene.note, caution].filter(Boolean).join(" ");
    const blob =
      format === "csv"
        ? csv(chart, scene, stamp(!chart.columns.includes("step")), about) // its rows may be of several steps
        : await picture(card, chart, scene, format, title, [stamp(true), scene.note, caution]);
    const axis = content.choices.axis?.data.find(({ value }) => value === content.axis)?.label;
    const parts = [content.name, axis, content.page, word, card.dataset.card, caption.dated && `step ${stop.step}`];
    const name = parts.filter(Boolean).join(" ").toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-");
    const link = element("a", { href: URL.createObjectURL(blob), download: `${name}.${format}` });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  };
})();
