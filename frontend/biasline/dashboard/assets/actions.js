// Handles the page's buttons, the theme, and the banner for a server that has gone away.
(() => {
  const { actions, at, set } = Biasline;

  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-action]");
    if (button) actions[button.dataset.action](button.dataset.value, button);
  });

  actions["close-runs"] = () => set("close-request", { data: Date.now() });
  actions["discard-intake"] = () => set("intake-discard", { data: Date.now() });
  actions["job-log"] = (id) => set("log-job", { data: { id, at: Date.now() } });

  const greet = () => document.documentElement.toggleAttribute("data-welcomed", Boolean(localStorage.getItem("biasline-welcomed")));
  actions.dismiss = () => {
    localStorage.setItem("biasline-welcomed", "yes");
    greet();
  };
  greet();

  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  Biasline.theme = localStorage.getItem("biasline-theme") || (prefersDark ? "dark" : "light");
  Biasline.applyTheme = () => set("mantine", { forceColorScheme: Biasline.theme });
  document.documentElement.dataset.mantineColorScheme = Biasline.theme;
  actions.theme = () => {
    Biasline.theme = Biasline.theme === "dark" ? "light" : "dark";
    localStorage.setItem("biasline-theme", Biasline.theme);
    Biasline.applyTheme();
    Biasline.redraw();
  };

  setInterval(async () => {
    if (document.hidden) return;
    const up = await fetch(at("/api/v1/me")).then(
      (response) => {
        const here = location.pathname + location.search;
        if (response.status === 401) location.assign(at(`/login?next=${encodeURIComponent(here)}`));
        return response.status < 500;
      },
      () => false,
    );
    const banner = document.getElementById("offline");
    if (banner) banner.hidden = up;
  }, 10000);
})();
