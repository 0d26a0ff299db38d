// Sends files straight to the API, in pieces, so that their size costs neither the page nor the
// server memory, and a dropped connection costs at most one piece.
(() => {
  const { actions, at, element, set } = Biasline;
  const PIECE = 16 << 20;
  const STALL_MS = 30000;
  const CANCELLED = "Cancelled. Nothing is kept.";
  const transfers = new Map(); // store → the transfer that counts

  const bytes = (count) =>
    count < 1e6 ? `${Math.ceil(count / 1e3)} kB` : count < 1e9 ? `${Math.round(count / 1e6)} MB` : `${(count / 1e9).toFixed(2)} GB`;

  function show(key, children, share = null, data = undefined) {
    const meter = document.getElementById(`${key}-meter`);
    if (!meter) return; // the page has been left
    set(`${key}-status`, { children });
    if (data !== undefined) set(key, { data });
    meter.hidden = share === null;
    meter.querySelector("progress").value = share ?? 0;
  }

  const discard = (ids) => ids.map((id) => Biasline.call("DELETE", `/uploads/${id}`).catch(() => {}));

  // A file that was sent or refused stays chosen until it is removed.
  function removable(key, text, ids) {
    const props = { children: "Remove", className: "as-link", "data-action": "remove-upload", "data-value": [key, ...ids].join() };
    return [`${text} `, { namespace: "dash_html_components", type: "Button", props }];
  }

  // Resolves with status 0 if the connection dropped or stood still.
  function once(transfer, method, url, body, onProgress) {
    return new Promise((resolve) => {
      const request = new XMLHttpRequest();
      transfer.request = request;
      let timer;
      const alive = () => {
        clearTimeout(timer);
        timer = setTimeout(() => request.abort(), STALL_MS);
      };
      request.open(method, at(`/api/v1/uploads${url}`));
      request.responseType = "json";
      request.upload.onprogress = (event) => {
        alive();
        onProgress?.(event.loaded);
      };
      request.onloadend = () => {
        clearTimeout(timer);
        resolve(request);
      };
      alive();
      request.send(body);
    });
  }

  // Tries until the server answers, or the person cancels.
  async function call(transfer, method, url, body = null, onProgress = null) {
    for (let pause = 500; !transfer.cancelled; pause = Math.min(2 * pause, 5000)) {
      const { status, response } = await once(transfer, method, url, body, onProgress);
      if (status >= 200 && status < 300) return response;
      if (response?.error) throw new Error(response.error.message);
      if (transfer.cancelled) break;
      const cause = Biasline.proxyFault(status);
      if (status && ![502, 503, 504].includes(status)) throw new Error(cause ?? `The server answered ${status}; try again.`);
      await body?.slice(0, 1).arrayBuffer().catch(() => {
        throw new Error("A file has changed or gone since it was chosen; choose it again.");
      });
      transfer.report(`${cause ?? "The connection has dropped."} The upload goes on by itself when it is back`);
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
    throw new Error(CANCELLED);
  }

  // The browser remembers a large file's upload, so that choosing it again after a reload resumes.
  async function send(transfer, { file, path }, onBytes) {
    const name = `?name=${encodeURIComponent(file.name.toWellFormed?.() ?? file.name)}`;
    if (file.size <= PIECE) {
      const whole = await call(transfer, "POST", name, file, onBytes);
      transfer.ids.push(whole.id);
      return whole;
    }
    const memory = `biasline-upload:${Biasline.prefix}:${path}:${file.size}:${file.lastModified}`;
    const known = localStorage.getItem(memory);
    let upload = known && (await call(transfer, "GET", `/${known}`).catch(() => null));
    upload ||= await call(transfer, "POST", `${name}&total=${file.size}`);
    localStorage.setItem(memory, upload.id);
    transfer.ids.push(upload.id);
    transfer.memories.push(memory);
    while (upload.size < file.size) {
      const offset = upload.size;
      const piece = file.slice(offset, offset + PIECE);
      onBytes(offset);
      upload = await call(transfer, "PATCH", `/${upload.id}?offset=${offset}`, piece, (count) => onBytes(offset + count));
    }
    return upload;
  }

  // For a form's few small files, which need no meter.
  Biasline.uploadFiles = async (files) => {
    const [transfer, uploads] = [{ ids: [], memories: [], report() {} }, []];
    for (const each of inOrder(named(files))) uploads.push(await send(transfer, each, () => {}));
    for (const memory of transfer.memories) localStorage.removeItem(memory);
    return uploads;
  };

  function cancel(key) {
    const transfer = transfers.get(key);
    if (!transfer) return;
    transfer.cancelled = true;
    transfer.request?.abort();
  }

  async function sendAll(zone, chosen) {
    const key = zone.dataset.value;
    const ignored = zone.dataset.ignored ? new RegExp(zone.dataset.ignored) : null;
    const files = chosen.filter(({ path }) => !ignored?.test(path));
    if (!files.length) return chosen.length && show(key, "There are no weights among these files, only optimiser state, logs and the like.");
    cancel(key);
    const total = files.reduce((sum, { file }) => sum + file.size, 0);
    const transfer = { ids: [], memories: [], done: 0 };
    const current = () => transfers.get(key) === transfer;
    transfer.report = (text) => current() && show(key, `${text}: ${bytes(transfer.done)} of ${bytes(total)}`, transfer.done / (total || 1));
    transfers.set(key, transfer);
    set(key, { data: [] });
    const uploads = [];
    try {
      for (const each of files) {
        const before = transfer.done;
        const onBytes = (count) => {
          transfer.done = before + count;
          transfer.report(`Sending ${each.path}`);
        };
        onBytes(0);
        uploads.push({ ...(await send(transfer, each, onBytes)), path: each.path });
        transfer.done = before + each.file.size;
      }
      if (transfer.cancelled) throw new Error(CANCELLED);
      const names = files.length > 4 ? `${files.length} files` : files.map(({ path }) => path).join(", ");
      show(key, removable(key, `Sent ${names}.`, transfer.ids), null, uploads);
    } catch (error) {
      if (!current()) return; // a newer choice may be resuming the same uploads
      if (transfer.cancelled) show(key, CANCELLED, null, null);
      else show(key, removable(key, error.message, []));
      discard(transfer.ids);
    }
    for (const memory of transfer.memories) localStorage.removeItem(memory);
    transfers.delete(key);
  }

  async function walk(entry) {
    if (entry.isFile) {
      const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
      return [{ file, path: entry.fullPath.slice(1) }];
    }
    const reader = entry.createReader();
    const found = [];
    while (true) {
      const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject)); // a hundred at a time
      if (!batch.length) return found;
      for (const child of batch) found.push(...(await walk(child)));
    }
  }

  const inOrder = (files) => files.sort((a, b) => a.path.localeCompare(b.path, "en", { numeric: true }));
  const named = (files) => [...files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));

  actions.upload = (_, zone) => {
    const { multiple, folder } = zone.dataset;
    const input = element("input", { type: "file", multiple: multiple === "true", webkitdirectory: folder === "true" });
    input.onchange = () => sendAll(zone, inOrder(named(input.files)));
    input.click();
  };
  actions["cancel-upload"] = cancel;
  actions["remove-upload"] = (value) => {
    const [key, ...ids] = value.split(",");
    show(key, "", null, null);
    discard(ids);
  };

  for (const type of ["dragover", "drop"]) {
    document.addEventListener(type, async (event) => {
      const zone = event.target.closest?.("[data-action=upload]");
      if (!zone) return;
      event.preventDefault();
      if (type !== "drop") return;
      const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry?.());
      const files = entries.every(Boolean) ? (await Promise.all(entries.map(walk))).flat() : named(event.dataTransfer.files);
      sendAll(zone, inOrder(files));
    });
  }

  addEventListener("beforeunload", (event) => transfers.size && event.preventDefault());
})();
