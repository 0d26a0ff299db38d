// What the other scripts share. Dash loads assets in the order of their names.
window.Biasline = {
  ...window.Biasline, // figures/labels.js comes before the assets
  // Empty, or like /tools/biasline. Scripts and the server name paths without it.
  prefix: JSON.parse(document.getElementById("_dash-config").textContent).requests_pathname_prefix.slice(0, -1),
  // Where the browser finds one of our paths.
  at: (path) => Biasline.prefix + path,
  // Our path of the page or of a link; null for one outside the prefix.
  path: ({ pathname } = location) => (`${pathname}/`.startsWith(Biasline.at("/")) ? pathname.slice(Biasline.prefix.length) || "/" : null),
  // What a proxy means by an error page of its own.
  proxyFault(status) {
    if (status === 413) return "That is over the body limit of the proxy in front of Biasline; have it raised to 64 MB (client_max_body_size in nginx).";
    return [502, 503, 504].includes(status) ? "The proxy has no answer from Biasline." : null;
  },
  // Buttons made by `elements.action`, by their data-action: (value, button) => ...
  actions: {},
  set: (id, props) => window.dash_clientside.set_props(id, props),
  // The input that fired the running Dash callback, as [id, value] pairs.
  fired: () =>
    window.dash_clientside.callback_context.triggered
      .filter((input) => input.prop_id.startsWith("{") && input.value != null)
      .map((input) => [JSON.parse(input.prop_id.replace(/\.\w+$/, "")), input.value]),
  element(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  },
};
window.dash_clientside = { ...window.dash_clientside, biasline: {} };
