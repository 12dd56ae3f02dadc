// The dialog that waits while the user approves this machine on a chat service's own page.

import { call } from "../api.js";
import { element } from "../dom.js";
import { t } from "../language.js";
import { askAgain } from "./api.js";
import { button, showDialog } from "./dialog.js";
import { phoneLink } from "./qr.js";

/** Calls `onSaved` with claw's answer. Closing only ends the wait: registering again takes up the same request. */
export function awaitApproval(kind, { link, code, qr }, onSaved) {
  const path = `/${kind.name}/approval`;
  const withdraw = button(t("setup.withdraw"), () => call("DELETE", `/setup${path}`).finally(view.close).catch(() => null));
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
      const answer = await askAgain(path, {});
      if (answer && !answer.waiting) return onSaved(answer, view);
    }
  }, t("setup.approveWaiting"));
}
