// What the other scripts share. Dash loads assets in the order of their names.
window.Biasline = {
  ...window.Biasline, // figures/labels.js comes before the assets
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
