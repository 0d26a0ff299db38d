// Comments and findings on a study's page: pinning them to the view, and their marks on the timeline.
(() => {
  const { actions, at, element } = Biasline;
  const callbacks = window.dash_clientside.biasline;
  const MOVING_DEFAULTS = ["left", "other_seed", "other_step", "word", "words", "arms", "baseline", "variant", "lang"];
  let marks = [];

  // The page's address, with everything named that would otherwise follow a growing study.
  function here(chart) {
    const { content, stop, awaiting } = Biasline.study();
    const named = MOVING_DEFAULTS.map((key) => [key, content.choices[key]?.value]).filter(([, value]) => !awaiting && value != null);
    const view = Biasline.withParams({ ...Object.fromEntries(named), step: stop?.step ?? null, thread: null }).search.slice(1);
    return { place: { study: content.study, page: content.page, view, chart }, stop, word: content.choices.word?.value };
  }

  // A form may stay open while its writer looks around. Then it keeps the last view of its own page.
  function follow(chart) {
    let last = here(chart);
    const path = location.pathname;
    return () => (last = location.pathname === path && Biasline.study() ? here(chart) : last);
  }

  Biasline.placeOf = (chart) => here(chart).place;

  Biasline.cardOf = (button) => {
    const card = button.closest("[data-card]");
    return { chart: card?.dataset.card ?? null, title: card?.querySelector("h3").textContent };
  };
  const { cardOf } = Biasline;

  actions.comment = (_, button) => {
    if (!Biasline.study()) return;
    const { chart, title } = cardOf(button);
    const view = follow(chart);
    const { place, stop, word } = view();
    const options = {
      ...(word ? { word: `The word “${word}”` } : {}),
      ...(stop ? { checkpoint: "The checkpoint on the timeline" } : {}),
      study: "The whole study",
    };
    const about = chart ? [] : [{ name: "about", label: "About", kind: "select", options, value: Object.keys(options)[0] }];
    Biasline.compose({
      key: `comment ${place.study} ${place.page} ${chart}`,
      title: chart ? `Comment on “${title}”` : "New comment",
      text: "Whoever opens it sees this page as it is when you post.",
      method: "POST",
      path: "/threads",
      fields: [...about, { name: "body", label: "Comment", kind: "text" }],
      submit: "Post",
      prepare: (body) => {
        const now = view();
        const kind = body.about ?? "chart";
        const label = { chart: title, word: now.word, checkpoint: now.stop?.name }[kind] ?? "";
        return { ...body, about: kind, label, place: now.place };
      },
      onDone: (thread) => Biasline.study()?.content.study === place.study && Biasline.change({ thread: thread.id }),
    });
  };

  // The caller's findings in this study that can still be changed.
  async function editable(study) {
    const [me, page] = await Promise.all(["/me", `/findings?study=${study}&status=draft&status=changes_requested`].map((path) => Biasline.call("GET", path)));
    return page.items.filter((finding) => finding.author.id === me.id);
  }

  actions.finding = async (_, button) => {
    const { chart, title } = cardOf(button);
    const view = follow(chart);
    const { place } = view();
    const own = await editable(place.study).catch(() => []);
    const options = { new: "A new finding", ...Object.fromEntries(own.map(({ id, claim }) => [id, `Replace the chart of “${claim}”`])) };
    const target = (body) => own.find(({ id }) => id === body.target);
    Biasline.compose({
      key: `finding ${place.study} ${place.page} ${chart}`,
      title: "New finding",
      text: `“${title}” is saved with its numbers as they are now. Later results do not change it.`,
      method: "POST",
      path: "/findings",
      fields: [
        ...(own.length ? [{ name: "target", label: "Use it for", kind: "select", options, value: "new" }] : []),
        { name: "claim", label: "Claim", placeholder: "One sentence that the chart supports" },
        { name: "body", label: "Reasoning and caveats", kind: "text" },
      ],
      submit: "Save as a draft",
      route: (body) => target(body) && ["PATCH", `/findings/${body.target}`],
      prepare: async ({ claim, body, ...rest }) => {
        const now = target(rest) && (await Biasline.call("GET", `/findings/${rest.target}`)); // it may have been edited meanwhile
        return { claim, body, ...(now && { claim: claim || null, body: body || null, version: now.version }), place: view().place };
      },
      go: "/findings/{id}",
    });
  };

  actions.latex = (_, button) => {
    const query = new URLSearchParams({ ...here(cardOf(button).chart).place, format: "latex" });
    element("a", { href: at(`/api/v1/table?${query}`), download: "" }).click();
  };

  actions.discussion = () => {
    const open = new URLSearchParams(location.search).has("thread");
    Biasline.change({ thread: open ? null : "all" });
  };

  callbacks.marks = (data) => {
    marks = data ?? [];
    Biasline.redraw();
  };

  // One mark for each checkpoint that has threads. It leads to an unread one, or else the next.
  Biasline.drawMarks = (stops, nearest) => {
    const box = document.getElementById("pins");
    const current = new URLSearchParams(location.search).get("thread");
    const state = JSON.stringify([marks, stops.map((stop) => stop.place), current]);
    if (box.dataset.state === state) return;
    box.dataset.state = state;
    const groups = Map.groupBy(stops.length ? marks : [], (mark) => nearest(stops, mark.step));
    const pins = [...groups].map(([stop, group]) => {
      const unread = group.find((mark) => mark.unread);
      const next = unread ?? group[(group.findIndex((mark) => mark.id === current) + 1) % group.length];
      const title = `${unread ? "Unread: " : ""}${next.text} (${stop.name})`;
      const pin = element("a", { href: at(next.link), title, ariaLabel: title, className: unread ? "pin unread" : "pin" }, String(group.length));
      pin.style.left = `${100 * stop.place}%`;
      return pin;
    });
    box.replaceChildren(...pins);
  };
})();
