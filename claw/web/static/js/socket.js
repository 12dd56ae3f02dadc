// The WebSocket that brings claw's events. It reconnects for as long as the page is open.

import { call } from "./api.js";
import { load } from "./storage.js";

const OVERDUE_MS = 25_000; // claw pings every 20 seconds
const SILENCE_MS = 50_000;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5_000;

export function listen(onEvent, onDrop) {
  let socket = null; // none while it waits to try again
  let timer = 0; // of the next try, or of the silence after which the socket is given up
  let delay = FIRST_RETRY_MS;
  let heardAt = 0;

  function setTimer(action, ms) {
    clearTimeout(timer);
    timer = setTimeout(action, ms);
  }

  function watchForSilence() {
    heardAt = Date.now();
    setTimer(drop, SILENCE_MS);
  }

  function connect() {
    const url = `${location.origin.replace("http", "ws")}/api/events`;
    socket = new WebSocket(url, ["claw", `bearer.${load("secret")}`]);
    watchForSilence();
    socket.onclose = drop;
    socket.onmessage = ({ data }) => {
      delay = FIRST_RETRY_MS;
      watchForSilence();
      onEvent(JSON.parse(data));
    };
  }

  function drop() {
    socket.onclose = socket.onmessage = null;
    socket.close();
    socket = null;
    onDrop();
    // A socket cannot tell a revoked secret from an outage. A call can, and signs the page out.
    call("GET", "/health").catch(() => {});
    setTimer(connect, delay);
    delay = Math.min(delay * 2, LONGEST_RETRY_MS);
  }

  // A phone freezes a hidden page and its timers, and the socket may die unnoticed meanwhile.
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) return;
    if (socket && Math.abs(Date.now() - heardAt) > OVERDUE_MS) drop();
    if (!socket) connect();
  });
  connect();
}
