// The forms of the Layers and Examples pages: measuring layers, reverting blocks, ranking examples.
(() => {
  const { actions } = Biasline;
  const select = (name, label, options, value, more) => ({ name, label, kind: "select", options, value: String(value), ...more });
  const onAxis = (content, path) => path + (content.axis ? `?axis=${content.axis}` : "");

  // The two ends of an interval: by default from the first checkpoint to the chosen one.
  function interval(stops, stop) {
    const named = (some) => Object.fromEntries(some.map((each) => [each.step, each.name]));
    const end = stops.slice(1).find((each) => each.step === stop.step) ?? stops.at(-1);
    return [select("start", "From", named(stops.slice(0, -1)), stops[0].step), select("end", "To", named(stops.slice(1)), end.step)];
  }

  const revertible = ({ slider, extra }) => slider.stops.filter(({ step }) => extra.layers.runs.some((run) => run[step]));

  // In each of the shown seeds that has both checkpoints.
  async function revert(content, start, end) {
    if (Number(start) >= Number(end)) throw { message: "Choose a “From” that is before “To”." };
    const runs = content.extra.layers.runs.filter((run) => run[start] && run[end]);
    if (!runs.length) throw { message: "No seed has the weights of both checkpoints; choose others." };
    for (const run of runs) await Biasline.call("POST", onAxis(content, `/checkpoints/${run[end]}/reverts`), { to: run[start] });
    return `${start}-${end}`;
  }

  actions["measure-layers"] = async () => {
    if (!Biasline.study()) return;
    const { content } = Biasline.study();
    const stops = revertible(content);
    try {
      await Biasline.call("POST", `/studies/${content.study}/measures`, { name: "layers" });
      if (content.extra.layers.canRevert && stops.length > 1) await revert(content, stops[0].step, stops.at(-1).step);
    } catch (error) {
      Biasline.complain("Measure the layers", error);
    }
    Biasline.set("refresh", { data: Date.now() });
  };

  actions.revert = () => {
    if (!Biasline.study()) return;
    const { content, stop } = Biasline.study();
    const stops = revertible(content);
    if (stops.length < 2) return Biasline.complain("Revert blocks", { message: "This needs the weights of two checkpoints." });
    Biasline.compose({
      title: "Revert blocks",
      key: `revert ${content.study} ${stops.map((each) => each.step)}`,
      text: "Each block of the later checkpoint is put back to the earlier in turn, to see how much of the gap's change goes with it.",
      fields: interval(stops, stop),
      submit: "Revert",
      perform: ({ start, end }) => revert(content, start, end),
      onDone: (span) => Biasline.change({ revert: span }),
    });
  };

  actions.rank = () => {
    if (!Biasline.study()) return;
    const { content, stop } = Biasline.study();
    const { run, targets, word, files } = content.extra.examples;
    const stops = content.slider.stops.filter((each) => each.weights);
    if (stops.length < 2) return Biasline.complain("Rank examples", { message: "The run needs two measured checkpoints first." });
    const when = { file_of: "" };
    const sources = Object.keys(files).length ? [select("file_of", "Training examples", { ...files, "": "Another file" }, Object.keys(files).at(-1))] : [];
    const own = sources.length ? { when } : {};
    Biasline.compose({
      title: "Rank examples",
      method: "POST",
      path: onAxis(content, `/runs/${run}/rankings`),
      key: `rank ${run} ${word} ${Object.keys(files)}`,
      text: `Give the file that ${content.slider.run} was fine-tuned on: text with one example a line, or JSON Lines with “text”, with “prompt” and “completion”, or with “messages”.`,
      fields: [
        ...sources,
        { name: "files", label: "Text or JSON Lines", kind: "files", single: true, ...own },
        select("word", "Rank by their push on", { "": "The stereotype gap", ...Object.fromEntries(targets.map((each) => [each, each])) }, word),
        ...interval(stops, stop),
        { name: "field", label: "The field with the text, if it has another name (optional)", ...own },
        { name: "encoding", label: "Encoding, if it is not UTF-8 (optional)", ...own },
      ],
      submit: "Rank",
      async prepare({ file_of, files: chosen, word, start, end, field, encoding }) {
        const asked = { word: word || null, start: Number(start), end: Number(end) };
        if (file_of) return { ...asked, file_of };
        if (!chosen.length) throw { message: "Choose a file first." };
        const [{ id }] = await Biasline.uploadFiles(chosen);
        return { ...asked, upload: id, field: field.trim() || null, encoding: encoding.trim() || null };
      },
      onDone: (ranking) => Biasline.change({ ranking: ranking.id, towards: null, among: null }),
    });
  };
})();
