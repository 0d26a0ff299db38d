// The menus beside a study's name, and the two exports that need a dialog.
(() => {
  const { actions, at, call, element } = Biasline;

  function closeMenus(except) {
    for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu === except;
  }
  document.addEventListener("click", ({ target }) => closeMenus(target.closest(".controls-menu, .remarks") ?? target.closest(".menu > summary")?.parentNode));
  document.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    document.querySelector(".menu[open] > summary")?.focus();
    closeMenus();
  });

  const subjectOf = (button) => button.closest("[data-study]").dataset;
  const onAxis = (axis) => (axis ? { axis } : {});

  // Of the card that the button is in, or else of the whole study.
  actions.methods = async (_, button) => {
    const { chart, title } = Biasline.cardOf(button);
    const { study, axis, arm } = chart ? {} : subjectOf(button);
    const place = chart ? Biasline.placeOf(chart) : { study, view: new URLSearchParams({ ...onAxis(axis), ...(arm && { arm }) }) };
    const heading = chart ? `Methods for “${title}”` : "Methods paragraph";
    const body = element("div", { className: "methods" }, element("p", { role: "status" }, "Reading the signatures…"));
    Biasline.tell(heading, body);
    try {
      const { paragraph, references, signatures } = await call("GET", `/methods?${new URLSearchParams(place)}`);
      const text = [paragraph, "", "References", ...references, "", `Signatures: ${signatures}.`, ""].join("\n");
      const file = URL.createObjectURL(new Blob([text], { type: "text/plain;charset=utf-8" }));
      const more = (summary, ...content) => element("details", {}, element("summary", {}, summary), ...content);
      body.replaceChildren(
        element("p", { className: "paragraph", tabIndex: 0 }, paragraph),
        more("References", ...references.map((work) => element("p", {}, work))),
        more("Signatures, to check that other numbers were made alike", element("p", {}, signatures)),
      );
      body.parentNode?.querySelector("footer").prepend(
        element("button", { type: "button", className: "button", onclick: ({ target }) => Biasline.copy(paragraph, target) }, "Copy the paragraph"),
        element("a", { href: file, download: "methods.txt", className: "button" }, "Download all"),
      );
    } catch (error) {
      body.replaceChildren(element("p", { className: "fault", role: "alert" }, error.message));
    }
  };

  actions.export = async (_, button) => {
    const { study, axis } = subjectOf(button);
    const title = "Export";
    const { runs, forks } = await call("GET", `/studies/${study}`).catch((error) => Biasline.complain(title, error) ?? {});
    if (!runs) return;
    const subjects = { [study]: "The whole study", ...Object.fromEntries([...runs, ...forks].map((run) => [run.id, `${run.arm}, seed ${run.seed}`])) };
    const formats = { csv: "CSV", "csv compact": "Small CSV: no per-template scores or bootstrap samples", json: "JSON", bundle: "Bundle", "bundle compact": "Small bundle: per-template scores of two checkpoints only" };
    Biasline.compose({
      title,
      key: `export ${study}`,
      fields: [
        { name: "subject", label: "What", kind: "select", options: subjects, value: study },
        { name: "format", label: "Format", kind: "select", options: formats, value: "csv" },
      ],
      submit: "Download",
      perform: ({ subject, format }) => {
        const query = new URLSearchParams({ format: format.split(" ")[0], compact: format.endsWith("compact"), ...onAxis(axis) });
        element("a", { href: at(`/api/v1/exports/${subject}?${query}`), download: "" }).click();
      },
    });
  };
})();
