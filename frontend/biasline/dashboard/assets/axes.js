// What acts on a study's axis: its rules, and downloading a checkpoint with the axis erased.
(() => {
  const { actions, at, element, set } = Biasline;
  const query = (content) => (content.axis ? `?axis=${content.axis}` : "");

  // Passes on what is being typed, once the typing pauses.
  let timer = null;
  Biasline.settle = (id, data) => {
    clearTimeout(timer);
    timer = setTimeout(() => document.querySelector(".axis-form") && set(id, { data }), 500);
  };

  async function editRules({ content }) {
    const path = `/studies/${content.study}`;
    const [{ guard }, { items }] = await Promise.all([path + query(content), "/studies?limit=200"].map((p) => Biasline.call("GET", p)));
    const others = items.filter((study) => !study.translation && study.id !== content.study);
    const kept = guard?.baseline ? { [guard.baseline]: guard.baseline } : {};
    const options = { "": "None", ...kept, ...Object.fromEntries(others.map((study) => [study.id, study.name])) };
    const placeholder = "stereotype_gap <= 0.5\nlow(stereotype_gap - baseline) <= 0\nperplexity <= baseline + 5";
    Biasline.compose({
      title: "Rules",
      text: "A checkpoint that breaks one is marked on the timeline, and fails `biasline check`. With none, the rule is that the model's predictions must have no clear stereotype gap, or none that is clearly larger than the baseline's.",
      method: "PUT",
      path: `${path}/rules${query(content)}`,
      fields: [
        { name: "rules", label: "One a line", kind: "text", value: guard?.rules.join("\n"), placeholder },
        { name: "baseline", label: "Baseline", kind: "select", value: guard?.baseline, options },
      ],
      plain: true,
      submit: "Check by these",
    });
  }
  actions.rules = () => Biasline.study() && editRules(Biasline.study()).catch((error) => Biasline.complain("Rules", error));

  const TITLE = "Download a debiased checkpoint";

  async function fetchWhenWritten(job) {
    const status = element("p", { role: "status" }, "A worker is writing it. The download starts by itself.");
    Biasline.tell(TITLE, status);
    while (["queued", "running"].includes(job.status)) {
      await new Promise((resolve) => setTimeout(resolve, 700));
      job = await Biasline.call("GET", `/debiased/${job.id}`);
    }
    if (job.status !== "finished") throw new Error(job.error?.message ?? "Its job was cancelled.");
    const link = element("a", { href: at(`/api/v1/debiased/${job.id}/file`), download: "" }, "Download it again");
    status.replaceChildren("Its README says how to load it and how to measure it. ", link);
    link.click();
  }

  actions.debias = () => {
    const { content, stop } = Biasline.study();
    if (!stop?.weights) return Biasline.complain(TITLE, { message: "This checkpoint's weights were pruned; choose another on the timeline." });
    const scope = content.choices.eraser.value.replace("inlp", "");
    const sweep = content.choices.k.data.slice(0, content.extra.exhausted[stop.step]).map(({ value }) => [`inlp:${value}`, `INLP, k = ${value}`]);
    const options = { "leace:1": "LEACE", "mean_projection:1": "Mean projection", ...Object.fromEntries(sweep) };
    const mean = content.choices.seed.value === "all" ? " The page shows the mean of all seeds; choose one to see its own numbers." : "";
    Biasline.compose({
      title: TITLE,
      text: `Of ${content.slider.run} at ${stop.name}, erased from ${scope ? "the input embeddings only" : "the input embeddings and a tied decoder"}.${mean}`,
      method: "POST",
      path: `/checkpoints/${stop.weights}/debiased${query(content)}`,
      fields: [{ name: "choice", label: "Eraser", kind: "select", value: "leace:1", options }],
      submit: "Download",
      prepare: ({ choice }) => ({ eraser: choice.split(":")[0] + scope, k: Number(choice.split(":")[1]) }),
      onDone: (job) => fetchWhenWritten(job).catch((error) => Biasline.complain(TITLE, error)),
    });
  };
})();
