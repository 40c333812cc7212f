# Observation layout 1. It is released, so nothing here may change. Braces expand as in a shell.
version: 1
content: false
page_verbs: [wait, scroll_down, scroll_up, back, reload, escape, tab, arrow_down, arrow_up, arrow_left, arrow_right]
verbs: [click, type, enter, select, pick, double_click, right_click, hover, type_edge, clear, upload, drag, pane_down, pane_up]

elements: |
  present
  role.{button,link,textbox,checkbox,radio,select,option,tab,menu_item,slider,file,pane,clickable,choice,span}
  awaits_argument
  is.{in_view,covered,disabled,forbidden,focused,empty,required,invalid,checked,expanded,submit,navigation,multiline}
  is.{clicks,double_clicks,right_clicks,hovers,drags,drops,scrolls_down,scrolls_up,password}
  x y width height order in_overlay in_uninvited family_size place_size rank in_row appeared has_address leads_within_page
  form.{member,fields,filled,wanting}
  tries.{none,none_here,none_alike,total,here,alike,novel,recency,in_vain,navigated,visited}
  tries.{none_nearby,nearby,nearby_fruitless,nearby_functions}
  goal.{share,phrase,exact,quoted,holds_quotation,place,context,context_best,value,option,ordinal,kind}
  goal.{lead_names_field,trail_names_field,names_field,typed,names_control} goal.lead.{0..11} goal.trail.{0..7}
  means.{commit,create,edit,delete,dismiss,accept,onward,back,search,aside}
  name.{length,digits,capital,brevity} name.{0..23}

page: |
  label.{login_form,form,modal,uninvited,consent,error,error_page,loading,navigation,list,dead_end}
  pending.{type,select,drag}
  scroll.{top,shown} requests.{pending,failed} notice can_go_back
  state.{visits,new} episode.{elapsed,since_novelty}
  controls.{usable,untried,untried_alike} region.{0..3}
  tried.{wait,scroll_down,scroll_up,back,reload,escape,tab,arrow_down,arrow_up,arrow_left,arrow_right}
  goal.given goal.{0..23}
  word.{0..23}.{present,quoted,capital,digits,on_page,text.{0..15}}

history: |
  present
  verb.{click,type,enter,select,pick,double_click,right_click,hover,type_edge,clear,upload,drag,pane_down,pane_up}
  verb.{wait,scroll_down,scroll_up,back,reload,escape,tab,arrow_down,arrow_up,arrow_left,arrow_right}
  outcome.{changed,no_effect,navigated,blocked,error,pending}
  novel role.{button,link,textbox}
