export const refund = (payment) => payment.reverse();
