/** Wires the relay together; each job has a package below this one. */
@NullMarked
package io.binlogrelay.server;

import org.jspecify.annotations.NullMarked;
