// The URL is the state. A new path gets a new page; a new query only gets new content.
(() => {
  const { at, path, set } = Biasline;
  const callbacks = window.dash_clientside.biasline;
  const IN_BROWSER = ["step", "open", "zoom", "hide", "sort", "thread", "entity", "outcome", "find", "from"];
  const SAME_AXES = [...IN_BROWSER, "band", "words"]; // any other change ends a zoom, which could blank a chart
  let page = null;
  let query = null;
  let thread = null;
  let route = null; // the page that has been asked for, until it arrives

  // Opened past the proxy, the server gives its pages without the prefix too.
  if (path() === null) history.replaceState(null, "", at(location.pathname) + location.search + location.hash);

  const onStudy = () => /^\/studies\/[^/]/.test(path()) && !/\/(review|contents)\/?$/.test(path());

  const SECTIONS = { "": "studies", new: "studies", findings: "review", activity: "review" };
  const sectionOf = (address) => ((first) => SECTIONS[first] ?? first)(address.split("/")[1]);

  // What the server needs of a query. The browser handles the rest, so scrubbing and zooming never ask it.
  function forServer(search) {
    const params = new URLSearchParams(search);
    for (const key of IN_BROWSER) params.delete(key);
    return params;
  }

  Biasline.isCurrent = (search) => forServer(search).toString() === query;

  function askForPage() {
    route = { path: path(), search: location.search };
    set("route", { data: route });
  }

  Biasline.retry(() => route, () => {
    Biasline.contentFailed();
    askForPage();
  });

  callbacks.routed = (arrived) => {
    if (arrived?.path === route?.path && arrived?.search === route?.search) route = null;
  };

  Biasline.retry(
    () => !route && onStudy() && Biasline.lacksContent?.(), // study.js may load later
    () => {
      Biasline.contentFailed();
      set("query", { data: query });
    },
  );

  // A link must not show a benchmark's offensive text to a reader who has not asked for it in this tab.
  const WARNED = "biasline-warned";
  function hideUnaskedText() {
    if (new URLSearchParams(location.search).getAll("text").includes("shown") && !sessionStorage.getItem(WARNED)) {
      history.replaceState(null, "", Biasline.withParams({ text: null }));
    }
  }

  function sync() {
    hideUnaskedText();
    const params = forServer(location.search);
    const shown = new URLSearchParams(location.search).get("thread");
    const wanted = location.pathname + (onStudy() ? `?${params.get("axis")}&${params.get("arm")}` : location.search); // another axis or arm changes every label
    if (wanted !== page) {
      page = wanted;
      query = params.toString();
      thread = shown;
      Biasline.leaveStudy();
      document.title = "Biasline";
      for (const link of document.querySelectorAll(".top nav a")) link.ariaCurrent = sectionOf(path(link)) === sectionOf(path()) ? "page" : null;
      return askForPage();
    }
    if (onStudy() && params.toString() !== query) {
      query = params.toString();
      Biasline.awaitContent();
      if (route) askForPage();
      else set("query", { data: query });
    }
    if (onStudy() && shown !== thread) set("open-thread", { data: shown });
    thread = shown;
    Biasline.redraw();
  }

  function visit(url) {
    history.pushState(null, "", url);
    Biasline.cards.forgetTarget();
    scrollTo(0, 0);
    sync();
  }

  Biasline.navigate = (to) => (to.startsWith("/join/") ? location.assign(at(to)) : visit(at(to)));

  // Sets URL parameters: null removes one, and a list repeats it.
  Biasline.withParams = (changes) => {
    const url = new URL(location.href);
    for (const [key, value] of Object.entries(changes)) {
      url.searchParams.delete(key);
      const values = value === null ? [] : [value].flat();
      // An empty list is a choice too, and differs from the default.
      if (value !== null && !values.length) values.push("");
      for (const item of values) url.searchParams.append(key, item);
    }
    return url;
  };

  Biasline.change = (changes, { replace = false } = {}) => {
    if (changes.text === "shown") sessionStorage.setItem(WARNED, "yes");
    const unzoomed = Object.keys(changes).every((key) => SAME_AXES.includes(key)) ? {} : { zoom: null };
    history[replace ? "replaceState" : "pushState"](null, "", Biasline.withParams({ ...changes, ...unzoomed }));
    sync();
  };

  addEventListener("popstate", () => {
    Biasline.cards.forgetTarget();
    sync();
  });

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    const plain = !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
    if (!link || !plain || link.target || link.origin !== location.origin) return;
    if (path(link) === null || path(link).startsWith("/api/") || link.protocol === "blob:") return;
    event.preventDefault();
    visit(link.href);
  });

  callbacks.start = (destination) => {
    Biasline.applyTheme();
    if (destination?.instead) { // the address names a page that this study has elsewhere
      set("goto", { data: null });
      history.replaceState(null, "", at(destination.instead) + location.search + location.hash);
      sync();
    } else if (destination) {
      set("goto", { data: null });
      Biasline.navigate(destination);
    } else {
      sync();
    }
  };

  callbacks.role = (role) => document.body.setAttribute("data-role", role);

  callbacks.search = (text, shelf) => {
    if (onStudy()) return;
    history.replaceState(null, "", Biasline.withParams({ search: text || null, shelf: shelf === "active" ? null : shelf }));
    page = location.pathname + location.search;
  };
})();
