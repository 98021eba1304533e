/** The evaluation of expressions. Start at {@code Evaluator}; {@code Functions} lists the functions and operators. */
@NullMarked
package io.binlogrelay.server.sql.eval;

import org.jspecify.annotations.NullMarked;
