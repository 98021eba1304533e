/** From a statement's bytes to its syntax tree, and the check of what may be sent on to the source. */
@NullMarked
package io.binlogrelay.server.sql.syntax;

import org.jspecify.annotations.NullMarked;
