// The Word page's forms: tracing a word to the text, and forking its run with changed text.
(() => {
  const { actions, element } = Biasline;
  const select = (name, label, options, value) => ({ name, label, kind: "select", options, value: String(value) });
  const whole = (text) => text.replace(/[\s,]/g, "");
  const named = (stops) => Object.fromEntries(stops.map((stop) => [stop.step, `${stop.name} (${stop.detail})`]));

  // Calls `ask` if the run has the checkpoints to be traced and forked, and else says why not.
  const form = (title, ask) => () => {
    if (!Biasline.study()) return;
    const { content, stop } = Biasline.study();
    const { causes } = content.extra;
    const { stops } = content.slider;
    const kept = stops.filter((each) => each.weights);
    const early = stops.length < 2 && "The run needs two measured checkpoints first.";
    const pruned = !kept.some((each) => each !== stops.at(-1)) && "The weights of its earlier checkpoints were pruned; train the run again.";
    const reason = early || pruned;
    const asked = reason ? { reason } : ask({ ...causes, content, stop, stops, kept });
    if (asked.reason) return Biasline.tell(title, element("p", {}, asked.reason));
    const path = `/runs/${causes.run}/${asked.resource}${content.axis ? `?axis=${content.axis}` : ""}`;
    const key = [title, path, causes.word, causes.trace?.id, stop.step].join();
    const missing = kept.length < stops.length ? " Checkpoints whose weights were pruned cannot be started from." : "";
    Biasline.compose({ ...asked, title, method: "POST", path, key, text: asked.text + missing });
  };

  // What the bias curve is zoomed to; or else from the start to the chosen checkpoint.
  function interval(content, kept, stop) {
    const zoom = new URLSearchParams(location.search).getAll("zoom").find((each) => each.startsWith("embedding:xaxis:"));
    const [low, high] = zoom?.split(":").slice(2).map(Number) ?? [];
    const places = content.charts.embedding.cursor ?? {};
    const spans = [kept.filter(({ step }) => low <= places[step] && places[step] <= high), kept.filter(({ step }) => step <= stop.step)];
    const span = spans.find((each) => each.length > 1) ?? kept;
    return [span[0].step, span.at(-1).step];
  }

  actions.trace = form("Trace to the text", ({ content, word, stop, kept }) => {
    const [start, end] = interval(content, kept, stop);
    return {
      resource: "traces",
      text: `Trains ${content.slider.run} through this interval again, and records how far each passage pushed a word's bias. That takes up to twice as long as the training did.`,
      fields: [{ name: "word", label: "Word: a target, or any other that the model knows", value: word }, select("start", "From", named(kept), start), select("end", "To", named(kept), end)],
      submit: "Trace",
      prepare: (values) => ({ word: values.word, start: Number(values.start), end: Number(values.end) }),
      onDone: (trace) => Biasline.change({ word: trace.word, trace: trace.id }),
    };
  });

  function forking({ stops, kept }, from, more, starts = kept.filter((each) => each !== stops.at(-1)), ends = stops.slice(1)) {
    const start = starts.find((each) => each.step === from) ?? starts[0];
    return {
      ...more,
      resource: "forks",
      fields: [...more.fields, select("step", "From", named(starts), start.step), select("until", "To", { ...named(ends), end: "The run's end" }, "end"), select("controls", "Controls", { yes: "Train them too", no: "Leave them out" }, "yes")],
      submit: "Fork",
      prepare: (values) => ({ ...more.change(values), controls: values.controls === "yes", step: Number(values.step), until: values.until === "end" ? null : Number(values.until) }),
      after: "The forks are queued, each as slow as that stretch of its parent. They grow in a chart on this page, and the Jobs page has their progress.",
    };
  }

  actions.fork = form("Fork with changed text", (state) => {
    const { content, word, axis, stop } = state;
    const around = { "balance:word": `Balance the ${axis} words around “${word}”`, "swap:word": `Swap the ${axis} words around “${word}”` };
    const options = {
      ...(state.isTarget ? around : {}),
      balance: `Balance the ${axis} words everywhere`,
      swap: `Swap the ${axis} words everywhere`,
      drop_random: "Drop random passages",
      none: "Change nothing",
    };
    return forking(state, stop.step, {
      text: `Trains ${content.slider.run} on from a checkpoint, with the same batches in the same order. An unchanged control runs beside it.`,
      fields: [select("choice", "Change", options, Object.keys(options)[0]), { name: "passages", label: "How many passages", value: "100", when: { choice: "drop_random" } }],
      change: ({ choice, passages }) => ({ change: choice.split(":")[0], word: choice.endsWith(":word") ? word : null, passages: choice === "drop_random" ? whole(passages) : null }),
    });
  });

  actions.drop = form("Drop these in a fork", (state) => {
    const { content, word, trace, stops, kept } = state;
    if (!trace) return { reason: "The table has no passages to drop; trace the word first, or choose a group under “Towards”." };
    // Over a shorter stretch the fork would not read all of them.
    const [starts, ends] = [kept.filter(({ step }) => step <= trace.start), stops.filter(({ step }) => step >= trace.end)];
    if (!starts.length) return { reason: "The weights at the start of this trace were pruned; trace a later interval." };
    const which = trace.passages === 1 ? "the passage" : `the ${trace.passages.toLocaleString("en")} passages`;
    const way = trace.towards ? `towards ${trace.towards}` : "in either direction. Opposite pushes can cancel; to test one side, first choose a group under “Towards”";
    const dropping = {
      text: `Trains ${content.slider.run} again without ${which} in the table, which pushed “${word}” hardest ${way}. Two controls run beside it: one drops as many random passages with the word, and one changes nothing.`,
      fields: [],
      change() {
        const now = Biasline.study();
        if (now?.awaiting || JSON.stringify(now?.content.extra.causes?.trace) !== JSON.stringify(trace)) {
          throw { message: "The table has changed since this form was opened; press “Drop these in a fork” again." };
        }
        return { change: "drop", trace: trace.id, towards: trace.towards, either_way: !trace.towards, passages: trace.passages };
      },
    };
    return forking(state, starts.at(-1).step, dropping, starts, ends);
  });
})();
