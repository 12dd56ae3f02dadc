// Reading, checking and changing agent profiles through claw's API, which hides their secrets.
// A change is `{name, before, after}`: the fields as they were shown and as they are wanted. A new profile has no name.

import { call } from "../api.js";
import { apply } from "../state.js";

const PATH = "/settings/profiles";
const refresh = () => apply({ type: "settings" });

export const fetchProfiles = () => call("GET", PATH);
export const checkProfile = (change) => call("POST", `${PATH}/check`, change, { patient: true });
export const saveProfile = (change) => call("POST", PATH, change).finally(refresh);
export const removeProfile = (name) => call("DELETE", `${PATH}?${new URLSearchParams({ name })}`).finally(refresh);
