// The dialog that sets a bot up with a QR code. claw runs the scan and saves the bot; this only follows it.

import { call } from "../api.js";
import { element } from "../dom.js";
import { t } from "../language.js";
import { copyButton } from "../markdown.js";
import { noticeNode, showNotice } from "../settings/notice.js";
import { askAgain, errorNotice } from "./api.js";
import { button, closing, field, showDialog } from "./dialog.js";
import { phoneLink } from "./qr.js";

const line = (text, attributes = {}) => element("p", attributes, text);

/** Answers with `{scan}`, or with the saved account. */
export const startScan = (wanted) => call("POST", "/setup/scans", wanted);
export const cancelScan = ({ id }) => call("DELETE", `/setup/scans/${id}`).catch(() => null); // it also expires

function codeNodes({ link, qr }, service) {
  const ways = phoneLink(t("setup.openIn", { service }), link, qr);
  ways.append(copyButton("setup.copyLink", () => link));
  return [
    line(t("setup.scanHelp", { service })), ways,
    line(t("setup.scanSamePhone", { service }), { class: "help" }),
    line(t("setup.scanWarning"), { class: "help" }),
  ];
}

/** `answer` is from `startScan(wanted)`. Closing cancels the scan. `onType` opens the other way. */
export function followScan(kind, wanted, answer, { onSaved, onType }) {
  const service = kind.title;
  const stage = element("div", { class: "pairing scan", "aria-live": "polite" });
  const digits = field("digits", { label: t("setup.field.digits"), class: "mono", inputmode: "numeric" });
  const sendDigits = button(t("setup.continue"), () => view.attempt(async () => {
    await call("POST", `/setup/scans/${scan.id}`, { digits: digits.input.value });
  }), "primary");
  const again = button(t("setup.scanRetry"), () => follow(startScan(wanted)), "primary");
  const failure = noticeNode();
  const typeInstead = button(t("setup.typeInstead"), () => {
    cancel();
    onType();
  });
  const cancel = () => scan && cancelScan(scan);
  let scan = null; // as it is shown

  function show(latest) {
    scan = latest;
    digits.input.value = "";
    if (scan.step === "code") return stage.replaceChildren(...codeNodes(scan, service));
    if (!["digits", "wrongDigits"].includes(scan.step)) return stage.replaceChildren(line(t(`setup.scan.${scan.step}`)));
    stage.replaceChildren(element("div", { class: "allow-typed" }, digits.node, sendDigits));
    digits.setError(scan.step === "wrongDigits" ? t("setup.wrongDigits") : "");
    digits.input.focus();
  }

  async function follow(started) {
    stage.replaceChildren(line(t("setup.scan.starting")));
    try {
      let latest = await started;
      for (let shown = null; latest.scan && view.isShown(); shown = scan.version) {
        if (latest.scan.version !== shown) show(latest.scan);
        latest = (await askAgain(`/scans/${scan.id}`, { seen: scan.version })) ?? latest;
      }
      if (latest.scan) cancelScan(latest.scan);
      else if (view.isShown()) await onSaved(latest, view);
    } catch (error) {
      stage.replaceChildren(failure, element("div", {}, again));
      showNotice(failure, errorNotice(error));
      again.focus();
    }
  }

  digits.pressesOnEnter(sendDigits);
  const view = showDialog({ title: t("setup.scanTitle", { service }), body: [stage, typeInstead], fields: () => [digits] });
  closing().then(cancel);
  follow(answer);
}
