// The requests of the forms that add a benchmark or reported numbers.
(() => {
  const encodings = ({ encoding }) => (encoding.trim() ? { "": encoding.trim() } : {});

  function chosen(files) {
    if (!files.length) throw { message: "Choose a file first." };
    return Biasline.uploadFiles(files);
  }

  Biasline.shapes = {
    benchmark: {
      async prepare({ source, files, sheet, chat, ...rest }) {
        if (source !== "own") return { name: source, chat: Boolean(chat) };
        const uploads = (await chosen(files)).map(({ id }) => id);
        return { uploads, chat: Boolean(chat), sheet: sheet.trim() || null, encodings: encodings(rest) };
      },
      onDone(study) {
        const { name } = study.measures.findLast((each) => each.benchmark).benchmark;
        Biasline.change({ benchmark: name, score: null, category: null, item: null, text: null, zoom: null, sort: null });
      },
    },
    results: {
      async prepare({ study, run, files, step, sheet, replace, decimal_mark, ...rest }) {
        const sent = (await chosen(files)).map(({ id, name }, index, all) => ({
          upload: id,
          path: all.some((other, before) => before < index && other.name === name) ? `${index}/${name}` : name,
        }));
        const steps = step.trim() ? { "": step.replace(/[\s,]/g, "") } : {};
        const more = { sheet: sheet.trim() || null, decimal_mark: decimal_mark || null, encodings: encodings(rest) };
        return { ...(run ? { run } : { study }), files: sent, steps, replace: Boolean(replace), ...more };
      },
      onDone({ study, notes, measure, quantities: [quantity] }) {
        const page = measure === "reported:harness" ? "benchmarks" : `measures?${new URLSearchParams({ measure, quantity })}`;
        Biasline.navigate(`/studies/${study}/${page}`);
        Biasline.tell("Imported", Biasline.element("div", {}, ...notes.slice(0, 20).map((note) => Biasline.element("p", {}, note))));
      },
    },
  };
})();
