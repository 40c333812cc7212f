// Runs in each worker before its script.

import { installErrors } from "./errors.js";
import { installSockets, releaseSockets } from "./sockets.js";

installErrors();
installSockets();
// No step reaches into a worker to say otherwise.
releaseSockets(false);
