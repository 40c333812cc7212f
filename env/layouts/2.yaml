# Observation layout 2. Its models and golden arrays depend on every entry. Braces expand as in a shell.
version: 2
content: true
page_verbs: [wait, scroll_down, scroll_up, back, reload, escape, tab, arrow_down, arrow_up, arrow_left, arrow_right,
  shortcut]
verbs: [click, type, enter, select, pick, double_click, right_click, hover, type_edge, clear, upload, drag, pane_down, pane_up,
  copy, press, point, draw]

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
  kind.{heading,text,cell,item,label,message,picture,shape,canvas,patch,surface,page,copied,keys,stroke}
  inside.{table,list,dialog,form,navigation,drawing}
  tree.{depth,order,siblings,ordinal,first,last,x,y,row,column,header,in_record,record_rank}
  change.{new,changed,recency,altered,record_altered,actions,acted_last,typed}
  looks.color.{red,green,blue} looks.background.{present,red,green,blue}
  looks.{font_size,size,relative_size,aspect,bold,italic,underlined,struck,bordered}
  looks.shape.{rectangle,circle,triangle,polygon,line,path} looks.picture.{0..7}
  described.{color,hue,shape,size,glyph,fits,names_figure}
  value.unit.{number,money,percent,date,month,time,duration} value.{small,medium,large}
  value.goal.{equal,less,greater,distance} value.nearby.{equal,less,greater}
  value.{least,greatest,rank,above_previous,above_latest,counts_fits}
  value.record.{least,greatest}.{number,money,date,time,duration}
  axis.{x,y}.{place,goal}
  mention.{own,best,held,previous,next,header,group,record,ordinal,anchor,record_anchor,entered,unchosen}
  mention.{similarity,margin,starts,ends,quotations}
  meaning.{0..23}

page: |
  label.{login_form,form,modal,uninvited,consent,error,error_page,loading,navigation,list,dead_end}
  pending.{type,select,drag,copy,press,point,draw}
  scroll.{top,shown} requests.{pending,failed} notice can_go_back
  state.{visits,new} episode.{elapsed,since_novelty}
  controls.{usable,untried,untried_alike} region.{0..3}
  tried.{wait,scroll_down,scroll_up,back,reload,escape,tab,arrow_down,arrow_up,arrow_left,arrow_right,shortcut}
  goal.given goal.{0..23}
  content.{nodes,changed,altered,fits} altered.{equal,less,greater} fields.{equal,less,greater}
  goal.number.{0..1}.{present,small,medium,large} goal.entered goal.meaning.{0..15}
  term.{0..31}.{present,quoted,capital,minor,number,date,time,on_control,in_content,entered,acted_on,hash.{0..7},meaning.{0..23}}

history: |
  present
  verb.{click,type,enter,select,pick,double_click,right_click,hover,type_edge,clear,upload,drag,pane_down,pane_up}
  verb.{copy,press,point,draw}
  verb.{wait,scroll_down,scroll_up,back,reload,escape,tab,arrow_down,arrow_up,arrow_left,arrow_right,shortcut}
  outcome.{changed,no_effect,navigated,blocked,error,pending}
  novel role.{button,link,textbox}
