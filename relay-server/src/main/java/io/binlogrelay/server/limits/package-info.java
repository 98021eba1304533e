/**
 * How much of the process's heap and open files its clients may take, and how soon a failed login is answered. Start at
 * {@code ClientLimits}.
 */
@NullMarked
package io.binlogrelay.server.limits;

import org.jspecify.annotations.NullMarked;
