// The WebSocket that brings claw's events. It reconnects for as long as the page is open.

import { call } from "./api.js";
import { load } from "./storage.js";

const SILENCE_MS = 50_000;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5_000;

export function listen(onEvent, onDrop, delay = FIRST_RETRY_MS) {
  const url = `${location.origin.replace("http", "ws")}/api/events`;
  const socket = new WebSocket(url, ["claw", `bearer.${load("secret")}`]);
  let watchdog = setTimeout(drop, SILENCE_MS);

  function drop() {
    clearTimeout(watchdog);
    socket.onclose = socket.onmessage = null;
    socket.close();
    onDrop();
    // A socket cannot tell a revoked secret from an outage. A call can, and signs the page out.
    call("GET", "/health").catch(() => {});
    setTimeout(listen, delay, onEvent, onDrop, Math.min(delay * 2, LONGEST_RETRY_MS));
  }

  socket.onclose = drop;
  socket.onmessage = ({ data }) => {
    delay = FIRST_RETRY_MS;
    clearTimeout(watchdog);
    watchdog = setTimeout(drop, SILENCE_MS);
    onEvent(JSON.parse(data));
  };
}
