// The dialog that waits while the user approves this machine on a chat service's own page.

import { call } from "../api.js";
import { element } from "../dom.js";
import { t } from "../language.js";
import { button, showDialog } from "./dialog.js";
import { phoneLink } from "./qr.js";

const RETRY_MS = 2000;

/** Calls `onSaved` with claw's answer. Closing only ends the wait: registering again takes up the same request. */
export function awaitApproval(kind, { link, code, qr }, onSaved) {
  const path = `/setup/${kind.name}/approval`;
  const withdraw = button(t("setup.withdraw"), () => call("DELETE", path).finally(view.close).catch(() => null));
  const view = showDialog({
    title: t("setup.approveTitle"),
    body: [
      element("div", { class: "pairing" },
        element("p", {}, t("setup.approveHelp")),
        phoneLink(t("setup.openIn", { service: kind.title }), link, qr),
        element("p", {}, t("setup.approveCode")),
        element("div", { class: "pair-code" }, element("code", {}, code)),
        element("p", { class: "help" }, t("setup.approveWarning"))),
      withdraw,
    ],
  });
  view.attempt(async () => {
    while (view.isShown()) {
      const answer = await call("POST", path, {}).catch(async (error) => {
        if (error.status) throw error;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS)); // a phone drops requests while in another app
        return { waiting: true };
      });
      if (!answer.waiting) return onSaved(answer, view);
    }
  }, t("setup.approveWaiting"));
}
