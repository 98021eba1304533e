/** Values and the evaluation of expressions. */
@NullMarked
package io.binlogrelay.server.sql.eval;

import org.jspecify.annotations.NullMarked;
