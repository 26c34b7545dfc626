// The official host side of MCP Apps, around one sandboxed frame. card_host.py drives it.
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

globalThis.showCard = async ({ url, hostContext, input, result }) => {
  const frame = document.createElement("iframe");
  frame.sandbox = "allow-scripts";
  frame.style = "border: 0; width: 100%; display: block";
  document.documentElement.style.colorScheme = hostContext.theme;
  document.body.append(frame);

  const capabilities = { serverTools: {}, message: { text: {} }, updateModelContext: { text: {} } };
  const info = { name: "test host", version: "1" };
  const bridge = (globalThis.bridge = new AppBridge(null, info, capabilities, { hostContext }));
  bridge.oncalltool = (params) => callServer(params);
  bridge.onmessage = bridge.onupdatemodelcontext = (params) => tellModel(params).then(() => ({}));
  bridge.onsizechange = ({ height }) => (frame.style.height = `${height}px`);
  const initialized = new Promise((resolve) => (bridge.oninitialized = resolve));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.src = url;
  await initialized;
  await bridge.sendToolInput({ arguments: input });
  await bridge.sendToolResult(result);
};
