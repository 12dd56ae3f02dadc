// The service worker. It only opens the chat of a notification that was pressed, and caches nothing.

async function openChat({ chat, address }) {
  const [page] = await clients.matchAll({ type: "window", includeUncontrolled: true });
  if (!page) return clients.openWindow(address);
  page.postMessage({ chat });
  return page.focus();
}

addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openChat(event.notification.data));
});
