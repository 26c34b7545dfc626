// A card's side of MCP Apps: the handshake, the host's theme and the card's height.
globalThis.host = (() => {
  const root = document.documentElement;
  const events = new EventTarget();
  const latest = new Map();
  const waiting = new Map();
  const context = {};
  let lastId = 0;

  const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  const ask = (method, params) =>
    new Promise((resolve, reject) => {
      waiting.set(++lastId, { resolve, reject });
      send({ id: lastId, method, params });
    });

  function emit(name, detail) {
    latest.set(name, detail);
    events.dispatchEvent(new CustomEvent(name, { detail }));
  }

  const fonts = document.createElement("style");
  function adopt(changes = {}) {
    const { theme, locale, styles } = Object.assign(context, changes);
    if (theme) root.dataset.theme = root.style.colorScheme = theme;
    if (locale) root.lang = locale;
    for (const [name, value] of Object.entries(styles?.variables ?? {})) {
      root.style.setProperty(name, value ?? "");
    }
    if (styles?.css?.fonts) document.head.appendChild(fonts).textContent = styles.css.fonts;
    emit("context", context);
  }

  // The content's height, so that the frame can shrink again under a page that fills it.
  let height;
  function reportHeight() {
    const declared = root.style.height;
    root.style.height = "max-content";
    const measured = Math.ceil(root.getBoundingClientRect().height);
    root.style.height = declared;
    if (measured === height) return;
    height = measured;
    send({ method: "ui/notifications/size-changed", params: { height } });
  }

  const notifications = new Map([
    ["ui/notifications/tool-input", (params) => emit("input", params.arguments ?? {})],
    ["ui/notifications/tool-result", (params) => emit("result", params)],
    ["ui/notifications/tool-cancelled", (params) => emit("cancelled", params)],
    ["ui/notifications/host-context-changed", adopt],
  ]);

  addEventListener("message", ({ source, data }) => {
    if (source !== parent || data?.jsonrpc !== "2.0") return;
    const { id, method, params = {}, result, error } = data;
    if (method === undefined) {
      if (error) waiting.get(id)?.reject(new Error(error.message, { cause: error }));
      else waiting.get(id)?.resolve(result);
      waiting.delete(id);
    } else if (id === undefined) {
      notifications.get(method)?.(params);
    } else if (method === "ping" || method === "ui/resource-teardown") {
      send({ id, result: {} });
    } else {
      send({ id, error: { code: -32601, message: "Method not found" } });
    }
  });

  const ready = new Promise((parsed) => addEventListener("DOMContentLoaded", parsed)).then(
    async () => {
      const answer = await ask("ui/initialize", {
        appInfo: { name: document.title || "card", version: "1" },
        appCapabilities: {},
        protocolVersion: "2026-01-26",
      });
      adopt(answer.hostContext);
      send({ method: "ui/notifications/initialized" });
      reportHeight();
      new ResizeObserver(reportHeight).observe(document.body);
      const everything = { attributes: true, characterData: true, childList: true, subtree: true };
      new MutationObserver(reportHeight).observe(document.body, everything);
      return answer;
    },
  );

  const request = (method, params) => ready.then(() => ask(method, params));
  const textOf = (result) => (result.content ?? []).flatMap((block) => block.text ?? []).join("\n");

  return {
    context,
    ready,
    request,
    textOf,
    on(name, listener) {
      events.addEventListener(name, (event) => listener(event.detail));
      if (latest.has(name)) listener(latest.get(name));
    },
    async callTool(name, args = {}) {
      const result = await request("tools/call", { name, arguments: args });
      if (result.isError) throw new Error(textOf(result), { cause: result });
      return result;
    },
  };
})();
