// A link that is meant for a phone: its QR code, and the link itself for whoever is on the phone already.

import { element, svgElement } from "../dom.js";
import { t } from "../language.js";

const MARGIN = 4; // light squares around the code, which a scanner needs

/** `rows` are texts of 0 and 1. */
function qrCode(rows) {
  const size = rows.length + 2 * MARGIN;
  const squares = rows.flatMap((row, y) => [...row].map((bit, x) => (bit === "1" ? `M${x} ${y}h1v1h-1z` : "")));
  const viewBox = `${-MARGIN} ${-MARGIN} ${size} ${size}`;
  const svg = svgElement("svg", { class: "qr", viewBox, role: "img", "aria-label": t("setup.qrCode") });
  svg.append(svgElement("path", { d: squares.join("") }));
  return svg;
}

export const linkButton = (label, href) =>
  element("a", { class: "link-button", href, target: "_blank", rel: "noopener noreferrer" }, label);

export function phoneLink(label, link, rows) {
  return element("div", { class: "phone-link" }, qrCode(rows), linkButton(label, link));
}
