// What the cards of projects and of accounts share: a place for the outcome of what was last pressed.

import { noticeNode, showNotice } from "../settings/notice.js";
import { errorNotice } from "./api.js";

export function outcomeView() {
  const node = noticeNode();
  return {
    node,
    /** Runs a step, and shows why it failed. */
    async attempt(step) {
      showNotice(node, null);
      await step().catch((error) => showNotice(node, errorNotice(error)));
    },
  };
}
