// The page in the terminal's frame: xterm.js, joined to the server's pseudo-terminal by a WebSocket.

const OPTIONS = {
  fontFamily: 'ui-monospace, "SF Mono", "JetBrains Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace',
  fontSize: 13,
  scrollback: 5000,
  theme: { background: "#14161a", foreground: "#dfe3ea" },
};
const ENDINGS = {
  ended: null,
  moved: "This terminal is now shown in another tab. Reload to bring it back.",
  "": "The connection to the dashboard is lost.",
};

const session = new URLSearchParams(location.search).get("session");
const address = new URL(`api/sessions/${encodeURIComponent(session)}/terminal`, location.href);
address.protocol = "ws:";
const socket = Object.assign(new WebSocket(address), { binaryType: "arraybuffer" });

let size = { rows: 24, columns: 80 };
// The first message repeats old output. Answers to the questions in that would reach the CLI as typing.
let isReplaying = true;

const send = (data) => socket.readyState === WebSocket.OPEN && socket.send(data);
const type = (bytes) => isReplaying || send(bytes);

// The package's component has a template, and compiling that needs `eval`, so it is given a `render` instead.
const component = Vue.createApp({}).use(trame_xterm).component("XTerm");
const terminal = Vue.createApp(
  { ...component, render: () => Vue.h("div", { ref: "elem", class: "screen" }) },
  {
    options: OPTIONS,
    listen: ["input", "binary", "resize"],
    onInput: (text) => type(new TextEncoder().encode(text)),
    onBinary: (text) => type(Uint8Array.from(text, (character) => character.charCodeAt(0))),
    onResize({ rows, cols: columns }) {
      size = { rows, columns };
      send(JSON.stringify(size));
    },
  },
).mount("#terminal");
terminal.fit();
terminal.focus();

socket.onopen = () => send(JSON.stringify(size));
socket.onmessage = ({ data }) => {
  terminal.write(new Uint8Array(data), () => (isReplaying = false));
};
socket.onclose = ({ reason }) => ENDINGS[reason] && terminal.write(`\r\n\x1b[0;7m${ENDINGS[reason]}\x1b[0m\r\n`);

// The terminal takes Tab, so the keyboard needs another way out.
addEventListener(
  "keydown",
  (event) => {
    if (event.key !== "F6") return;
    event.preventDefault();
    event.stopPropagation();
    frameElement?.closest("details").querySelector("summary").focus();
  },
  { capture: true },
);
