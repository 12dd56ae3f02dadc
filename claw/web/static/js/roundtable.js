// A roundtable's parts: its seats, each round's contributions, its checkpoints, and the current speaker.

import { announce, element, setChildren, setLabel, setText } from "./dom.js";
import { t } from "./language.js";
import { copyButton, markdownView } from "./markdown.js";
import { questionView } from "./question.js";
import { timeNode } from "./times.js";

const COLOURS = 6;

function speakerNode({ name, role }, seats) {
  const seat = seats.findIndex((speaker) => speaker.name === name);
  const mark = element("span", { class: "seat-mark", "aria-hidden": true }, seat < 0 ? "·" : `${seat + 1}`);
  const parts = [mark, element("b", {}, name), element("span", { class: "role" }, role)];
  return element("span", { class: "speaker", "data-seat": seat % COLOURS }, ...parts);
}

function headingOf({ kind, round, speakers }, seats) {
  if (kind === "contribution") return speakers.map((speaker) => speakerNode(speaker, seats));
  // "stumble" is the API's name for a seat that failed. Its text needs no heading.
  return kind === "stumble" ? [] : [element("b", {}, t(`scene.${kind}`, { round }))];
}

/** Shows a `{scene, seats, opensRound, content, question}`. `content` is an entry, or the current speaker's text so far. */
export function sceneView() {
  const divider = element("h2", { class: "round" });
  const heading = element("div", { class: "scene-head" });
  const chips = element("div", { class: "seats" });
  const body = markdownView();
  const status = element("p", { class: "scene-status" });
  const time = timeNode();
  const stamp = element("small", { class: "stamp" }, time.node);
  const card = element("article", { class: "scene" });
  const node = element("div", { class: "roundtable-part" }, divider, card, stamp);
  let [content, questionCard, drawnHeading] = [];
  const copy = copyButton("copyAnswer", () => content.text);

  const update = (part) => {
    const { scene, seats, opensRound, question } = part;
    const isLive = !part.content.seq;
    if (!isLive && !content && scene.kind === "contribution") announce(part.content.text);
    content = part.content;
    const wanted = JSON.stringify([scene, seats, t("you")]);
    if (wanted !== drawnHeading) {
      drawnHeading = wanted;
      heading.replaceChildren(...(scene ? headingOf(scene, seats) : []));
      if (!isLive && ["contribution", "checkpoint"].includes(scene.kind)) heading.append(copy);
      if (scene?.kind === "seats") chips.replaceChildren(...seats.map((speaker) => speakerNode(speaker, seats)));
      setLabel(card, heading.querySelector("b")?.textContent ?? t("scene.seats"));
    }
    node.dataset.seqs = [content.seq, question?.seq].filter(Boolean).join(" ");
    stamp.hidden = isLive;
    if (!isLive) time.update(content.time);
    divider.hidden = !opensRound;
    setText(divider, opensRound ? t("round", scene) : "");
    card.dataset.kind = scene?.kind ?? "pause";
    card.dataset.seat = heading.firstChild?.dataset.seat ?? -1;
    card.setAttribute("aria-busy", isLive);
    body.update(content.html);
    setText(status, t(scene?.kind === "contribution" ? "speaking" : "state.running"));
    if (question) (questionCard ??= questionView(question)).update(question);
    setChildren(card, [heading, chips, body.node, ...(questionCard ? [questionCard.node] : []), ...(isLive ? [status] : [])]);
  };
  return { node, update };
}
