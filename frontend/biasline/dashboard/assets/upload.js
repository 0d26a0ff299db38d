// Sends files straight to the API, so that their size costs neither the page nor the server memory.
(() => {
  const { actions, element, set } = Biasline;
  const latest = new Map(); // store → the choice of files that counts

  const say = (key, text) => set(`${key}-status`, { children: text });

  function send(file, onProgress) {
    return new Promise((resolve, reject) => {
      const request = new XMLHttpRequest();
      request.open("POST", `/api/v1/uploads?name=${encodeURIComponent(file.name)}`);
      request.responseType = "json";
      request.upload.onprogress = (event) => onProgress(event.loaded / (event.total || 1));
      request.onloadend = () =>
        request.status === 201
          ? resolve(request.response)
          : reject(request.response?.error.message ?? `${file.name} could not be sent; try again.`);
      request.send(file);
    });
  }

  async function sendAll(key, files) {
    if (!files.length) return;
    latest.set(key, files);
    const current = () => latest.get(key) === files;
    const uploads = [];
    set(key, { data: [] });
    try {
      for (const file of files) {
        const report = (share) => current() && say(key, `Sending ${file.name}: ${Math.round(100 * share)}%`);
        uploads.push(await send(file, report));
      }
    } catch (message) {
      return current() && say(key, message);
    }
    if (!current()) return;
    say(key, `Sent ${files.map((file) => file.name).join(", ")}.`);
    set(key, { data: uploads });
  }

  actions.upload = (key, button) => {
    const input = element("input", { type: "file", multiple: button.dataset.multiple === "true" });
    input.onchange = () => sendAll(key, [...input.files]);
    input.click();
  };

  for (const type of ["dragover", "drop"]) {
    document.addEventListener(type, (event) => {
      const zone = event.target.closest?.("[data-action=upload]");
      if (!zone) return;
      event.preventDefault();
      if (type === "drop") sendAll(zone.dataset.value, [...event.dataTransfer.files]);
    });
  }

  // The form clears its store when the server has refused the corpus.
  window.dash_clientside.biasline.uploaded = (uploads) => {
    if (!uploads) say("corpus-upload", "");
    else set("form-fault", { children: null }); // that was about the file before
  };
})();
