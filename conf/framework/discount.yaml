name: discount
_target_: ccfexp.frameworks.discount.Discount
gamma: null # chosen on validation
