def classify(ticket):
    return "billing" if "refund" in ticket else "bug"
