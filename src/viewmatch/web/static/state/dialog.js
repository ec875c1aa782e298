// The dialog that is open: a component and its properties.

import { Store } from "../ui.js";

export const dialog = new Store({ Content: null, props: null });

export const openDialog = (Content, props) => dialog.update({ Content, props });
export const closeDialog = () => openDialog(null, null);
