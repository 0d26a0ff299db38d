// The URL is the state. A new path gets a new page; a new query only gets new content.
(() => {
  const { set } = Biasline;
  const callbacks = window.dash_clientside.biasline;
  let page = null;
  let query = null;

  const onStudy = () => location.pathname.startsWith("/studies/");

  function sync() {
    const params = new URLSearchParams(location.search);
    params.delete("step"); // scrubbing never asks the server
    const wanted = location.pathname + (onStudy() ? "" : location.search);
    if (wanted !== page) {
      page = wanted;
      query = params.toString();
      Biasline.leaveStudy();
      document.title = "Biasline";
      set("route", { data: { path: location.pathname, search: query } });
      return;
    }
    if (onStudy() && params.toString() !== query) {
      query = params.toString();
      set("query", { data: query });
    }
    Biasline.redraw();
  }

  Biasline.navigate = (url) => {
    history.pushState(null, "", url);
    scrollTo(0, 0);
    sync();
  };

  // Sets URL parameters: null removes one, and a list repeats it.
  Biasline.withParams = (changes) => {
    const url = new URL(location.href);
    for (const [key, value] of Object.entries(changes)) {
      url.searchParams.delete(key);
      const values = value === null ? [] : [value].flat();
      // An empty list is a choice too, and differs from the default.
      if (value !== null && !values.length) values.push("");
      values.forEach((item) => url.searchParams.append(key, item));
    }
    return url;
  };

  Biasline.change = (changes, { replace = false } = {}) => {
    history[replace ? "replaceState" : "pushState"](null, "", Biasline.withParams(changes));
    sync();
  };

  addEventListener("popstate", sync);

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    const plain = !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
    if (!link || !plain || link.target || link.origin !== location.origin) return;
    if (link.pathname.startsWith("/api/")) return;
    event.preventDefault();
    Biasline.navigate(link.href);
  });

  callbacks.start = (destination) => {
    Biasline.applyTheme();
    if (destination) {
      set("goto", { data: null });
      Biasline.navigate(destination);
    } else {
      sync();
    }
  };

  callbacks.search = (text) => {
    if (onStudy()) return;
    history.replaceState(null, "", Biasline.withParams({ search: text || null }));
    page = location.pathname + location.search;
  };
})();
