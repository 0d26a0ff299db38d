// The composer: every form that changes a text or an account. It stands outside the page that Dash
// draws, so no update can touch what is being typed, and a draft outlives closing and reloading.
(() => {
  const { actions, at, element, set } = Biasline;
  let composer = null;
  let opener = null; // it gets the keyboard back

  const DRAFTS = `biasline-draft:${Biasline.prefix}:`; // other applications on this host share the storage
  const draftKey = (form) => DRAFTS + (form.key ?? `${form.method} ${form.path}`);
  const button = (label, className, onclick) => element("button", { type: "button", className, onclick }, label);

  async function call(method, path, body) {
    const options = body ? { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) } : {};
    const response = await fetch(at(`/api/v1${path}`), { method, ...options }).catch(() => {
      throw new Error("The server does not answer. Nothing is lost; try again when it is back.");
    });
    const content = await response.json().catch(() => null);
    if (response.ok) return content;
    if (response.status === 401) throw new Error("You have been signed out. Reload the page to sign in; your text is kept.");
    throw Object.assign(new Error(Biasline.proxyFault(response.status) ?? `The server answered ${response.status}; try again.`), content?.error);
  }

  Biasline.call = call;

  function close() {
    const hadFocus = composer?.contains(document.activeElement);
    composer?.remove();
    composer = null;
    if (hadFocus) opener?.focus({ preventScroll: true });
  }

  function show(title, ...content) {
    close();
    opener = document.activeElement.closest(".menu")?.firstChild ?? document.activeElement;
    const cross = element("button", { type: "button", className: "tool", ariaLabel: "Close, and keep the draft", onclick: close }, "×");
    const header = element("header", {}, element("h2", {}, title), cross);
    composer = element("form", { className: "composer", role: "dialog", ariaLabel: title }, header, ...content);
    composer.onsubmit = (event) => event.preventDefault();
    composer.onkeydown = (event) => {
      if (event.key === "Escape") close();
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) composer.requestSubmit();
    };
    document.body.append(composer);
    composer.querySelector("input, textarea, select, .primary")?.focus();
  }

  Biasline.tell = (title, content) => show(title, content, element("footer", {}, button("Close", "button primary", close)));

  Biasline.complain = (title, error) => Biasline.tell(title, element("p", { className: "fault" }, error.message));

  // Without HTTPS, a page on another machine has no clipboard.
  Biasline.copy = async (text, button, otherwise = "Select it and copy") => {
    button.dataset.label ??= button.textContent;
    button.textContent = await (navigator.clipboard?.writeText(text) ?? Promise.reject()).then(() => "Copied", () => otherwise);
    setTimeout(() => button.replaceChildren(button.dataset.label), 2000);
  };

  const fault = (text) => element("div", { className: "notice error", role: "alert" }, text);

  function done(form, result) {
    close();
    set("refresh", { data: Date.now() });
    if (form.reveal) {
      const value = (form.reveal === "path" ? location.origin + Biasline.prefix : "") + result[form.reveal];
      const field = element("input", { value, readOnly: true, ariaLabel: form.title, onfocus: () => field.select() });
      const copy = button("Copy", "button primary", () => Biasline.copy(value, copy));
      show(form.title, element("p", {}, form.after), field, element("footer", {}, copy, button("Done", "button", close)));
    } else if (form.after) {
      show(form.title, element("p", {}, form.after), element("footer", {}, button("Done", "button primary", close)));
    }
    if (form.onDone) form.onDone(result);
    if (form.go) Biasline.navigate(form.go.replace(/\{(\w+)\}/, (_, field) => result[field]));
  }

  function input({ name, kind, options, placeholder, single }) {
    if (kind === "select") {
      return element("select", { name }, ...Object.entries(options).map(([value, label]) => element("option", { value }, label)));
    }
    if (kind === "files") return element("input", { name, type: "file", multiple: !single });
    const type = kind === "password" ? { type: "password" } : { autocomplete: "off" };
    return element(kind === "text" ? "textarea" : "input", { name, placeholder: placeholder ?? "", ...type });
  }

  const asText = (value) => (Array.isArray(value) ? value.join(", ") : (value ?? ""));

  // `form`: {title, text, method, path, fields, body, submit}, and what follows success: `go` to an
  // address, `reveal` a field of the answer, or say `after`. With a `version` in its body it edits
  // a text, and a conflict shows the other person's. `perform` stands in for the request.
  Biasline.compose = (form) => {
    const draft = JSON.parse(sessionStorage.getItem(draftKey(form)) ?? "null");
    let started = draft?.started ?? Object.fromEntries(form.fields.map((field) => [field.name, asText(field.value)]));
    let version = draft?.version || form.body?.version;
    const inputs = Object.fromEntries(form.fields.map((field) => [field.name, input(field)]));
    const drafted = Object.entries(inputs).filter(([, { type }]) => type !== "password" && type !== "file");
    for (const [name, control] of drafted) control.value = draft?.values[name] ?? started[name];
    const values = (all) => Object.fromEntries((all ? Object.entries(inputs) : drafted).map(([name, c]) => [name, c.files ?? c.value]));
    const keep = () => sessionStorage.setItem(draftKey(form), JSON.stringify({ values: values(false), started, version: form.edits && version }));
    const forget = () => sessionStorage.removeItem(draftKey(form));
    const messages = element("div");
    const submit = element("button", { className: "button primary" }, form.submit);

    async function merge(message) {
      const theirs = await call("GET", form.path);
      const clashes = [];
      for (const { name, label } of form.fields) {
        const [text, mine] = [asText(theirs[name]), inputs[name]];
        if (mine.value === started[name]) mine.value = text;
        else if (text !== started[name] && text !== mine.value) clashes.push(element("p", { className: "hint" }, `${label}, as it is now:`), element("pre", {}, text));
        started = { ...started, [name]: text };
      }
      version = theirs.version;
      keep();
      const advice = clashes.length ? "Work theirs into yours, and save again." : "Their changes are now in the form too; save again.";
      messages.replaceChildren(fault(`${message.split(";")[0]}. ${advice}`), ...clashes);
    }

    const labelled = form.fields.map(({ name, label }) => element("label", {}, element("span", {}, label), inputs[name]));
    const hint = !form.plain && form.fields.some((field) => field.kind === "text") ? "Markdown works." : "";
    const discard = button(form.dismiss ?? (hint ? "Discard" : "Cancel"), "button", () => {
      forget();
      close();
    });
    show(form.title, element("p", { className: "hint" }, form.text ?? ""), ...labelled, messages,
      element("footer", {}, submit, discard, element("span", { className: "hint" }, hint)));
    // A field with `when` is asked for only while the others have those values.
    const reveal = () => {
      for (const [index, { when = {} }] of form.fields.entries()) {
        labelled[index].hidden = Object.entries(when).some(([name, value]) => inputs[name].value !== value);
      }
    };
    reveal();
    composer.addEventListener("input", keep);
    composer.addEventListener("input", reveal);
    composer.onsubmit = async (event) => {
      event.preventDefault();
      if (submit.disabled) return;
      submit.disabled = true;
      const body = { ...form.body, ...(version ? { version } : {}), ...values(true) };
      try {
        const send = async () => call(...(form.route?.(body) || [form.method, form.path]), (await form.prepare?.(body)) ?? body);
        const result = await (form.perform ?? send)(body);
        forget();
        done(form, result);
      } catch (error) {
        // A request may have a field in the plural, as `steps` for the form's `step`.
        const blamed = form.fields.find(({ name }) => [name, `${name}s`].includes(error.field?.split(".")[0]));
        messages.replaceChildren(fault(blamed ? `“${blamed.label.split(/,| \(/)[0]}” ${error.problem}` : error.message));
        if (error.code === "edit_conflict" && form.edits) await merge(error.message).catch(() => {});
        else set("refresh", { data: Date.now() });
        // A decision is about one version, so its form has to be opened again on the new one. Its draft stays.
        if (version && !form.edits && error.code?.endsWith("conflict")) Biasline.complain(form.title, error);
      }
      submit.disabled = false;
    };
  };

  // The second click of a double click would repeat the first, or hit the button that has taken its place.
  document.addEventListener("click", (event) => {
    if (event.detail < 2 || !event.target.closest("[data-action=form], .composer button")) return;
    event.preventDefault();
    event.stopPropagation();
  }, true);

  const underWay = new Set();

  // A button made by `components/forms.py`. One that has nothing to ask acts at once.
  actions.form = async (description) => {
    const form = JSON.parse(description);
    if (form.submit) return Biasline.compose({ ...form, ...Biasline.shapes[form.shape] });
    if (underWay.has(description)) return;
    underWay.add(description);
    try {
      const result = await call(form.method, form.path, form.body);
      if (form.reveal || form.go) done(form, result);
    } catch (error) {
      Biasline.complain(form.title, error);
    }
    underWay.delete(description);
    set("refresh", { data: Date.now() });
  };

  actions["sign-out"] = () => {
    for (const key of Object.keys(sessionStorage)) if (key.startsWith(DRAFTS)) sessionStorage.removeItem(key);
    const form = element("form", { method: "post", action: at("/logout") });
    document.body.append(form);
    form.submit();
  };
})();
